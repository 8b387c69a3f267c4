# awk -v megabytes=N -f gen_kineto.awk: a profile of PyTorch, laid out as Kineto writes it. First
# come the operators of two threads, and then each launch with its kernel and their flow.
function next_number(limit) {
    seed = (seed * 48271) % 2147483647
    return seed % limit
}

function micro(ns) {
    return sprintf("%.0f.%03d", 4000000000000 + int(ns / 1000), ns % 1000)
}

function slice(cat, name, pid, tid, start, length_ns, args) {
    printf "  {\n    \"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": %d, \"tid\": %d,\n", cat, name, pid, tid
    printf "    \"ts\": %s, \"dur\": %.3f,\n    \"args\": {\n      %s\n    }\n  },\n", micro(start), length_ns / 1000, args
}

function flow(phase, id, pid, tid, time) {
    printf "  {\n    \"ph\": \"%s\", \"id\": %d, \"pid\": %d, \"tid\": %d, \"ts\": %s,\n", phase, id, pid, tid, micro(time)
    printf "    \"cat\": \"ac2g\", \"name\": \"ac2g\"%s\n  },\n", phase == "f" ? ", \"bp\": \"e\"" : ""
}

function operators(step,    depth) {
    for (depth = 0; depth < 4; depth++)
        slice("cpu_op", "aten::op_" next_number(150), 900, 900 + step % 2,
              step * PERIOD + depth * 1000 + next_number(900), 80000 - depth * 9000 + next_number(5000),
              sprintf("\"External id\": %d,\"Sequence number\": %d, \"Fwd thread id\": %d, \"Ev Idx\": %d",
                      step * 4 + depth + 1, step, step % 2, step * 4 + depth))
}

function launch(step,    start, work, id, ids) {
    start = step * PERIOD + 6000 + next_number(3000)
    work = start + 15000 + next_number(9000)
    id = step * 3 + 10
    ids = sprintf("\"External id\": %d, \"correlation\": %d", step * 4 + 4, id)
    slice("kernel", "void at::native::vectorized_elementwise_kernel<4, at::native::Functor" next_number(90) \
          "<float>, at::detail::Array<char*, 3> >(int, at::native::Functor<float>, at::detail::Array<char*, 3>)",
          0, 7, work, 2000 + next_number(70000),
          sprintf("%s,\n      \"queued\": 0, \"device\": 0, \"context\": 1, \"stream\": 7,\n" \
                  "      \"registers per thread\": %d, \"shared memory\": 0,\n" \
                  "      \"blocks per SM\": %f, \"warps per SM\": %f,\n      \"grid\": [%d, 1, 1],\n" \
                  "      \"block\": [128, 1, 1],\n      \"est. achieved occupancy %%\": %d", ids,
                  16 + next_number(8) * 8, next_number(400) / 80, next_number(400) / 20,
                  1 + next_number(400), next_number(100)))
    flow("f", id, 0, 7, work)
    slice("cuda_runtime", "cudaLaunchKernel", 900, 900 + step % 2, start, 5000 + next_number(4000), ids ", \"cbid\": 211")
    flow("s", id, 900, 900 + step % 2, start)
    slice("cuda_runtime", "cudaStreamIsCapturing", 900, 900 + step % 2, start + 10000, 300 + next_number(900),
          sprintf("\"External id\": %d, \"correlation\": %d, \"cbid\": 317", step * 4 + 4, id + 1))
    flow("f", id + 1, 900, 900 + step % 2, start + 10000)
}

BEGIN {
    PERIOD = 100000
    seed = 1
    steps = int(megabytes * 1000000 / 2540)
    print "{\n  \"schemaVersion\": 1,\n  \"distributedInfo\": {\"backend\": \"nccl\", \"rank\": 0, \"world_size\": 8},"
    print "  \"baseTimeNanoseconds\": 1711964646000000000,\n  \"traceEvents\": ["
    for (step = 0; step < steps; step++)
        operators(step)
    for (step = 0; step < steps; step++)
        launch(step)
    print "  {\"name\": \"process_labels\", \"ph\": \"M\", \"pid\": 0, \"tid\": 0, \"args\": {\"labels\": \"GPU 0\"}}"
    print "  ],\n  \"displayTimeUnit\": \"ms\"\n}"
}
