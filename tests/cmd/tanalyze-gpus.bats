#!/usr/bin/env bats
# tanalyze on GPUs: the waits of the host, the time of the devices, and the critical path.

load common
load tanalyze

# A thread, a device with the streams 1 and 2, and the events of the standard input, for 100 s.
gpu_run() {
    cat <<'EOF'
#location_group id=0 name=P type=process
#location_group id=1 name=GPU type=accelerator creator=P
#location id=0 name=Master type=cpu_thread group=P
#location id=1 name=one type=accelerator_stream group=GPU
#location id=2 name=two type=accelerator_stream group=GPU
#attribute name=correlation type=uint64
#attribute name=CUDA_STREAM_REF type=location
#attribute name=CUDA_EVENT_REF type=uint64
#region name=a paradigm=cuda role=kernel
#region name=b paradigm=cuda role=kernel
#region name=ncclKernel_AllReduce paradigm=cuda role=kernel
#region name=HtoD paradigm=cuda role=data_transfer
EOF
    printf '#region name=cuda%s paradigm=cuda role=wrapper\n' LaunchKernel Memcpy MemcpyAsync Free \
        EventRecord {Device,Stream,Event}Synchronize
    in_main 100 0
}

# with LOCATION ENTER LEAVE REGION ATTRIBUTE...: a call with attributes. A number is a correlation.
with() {
    local attributes=${*:5}
    [[ $5 == @* ]] || attributes=@correlation=$5
    at "$1" "$2" "enter region=$4 $attributes"
    at "$1" "$3" "leave region=$4"
}

# The device idles for 30 s at first, and from 70 s on.
step() {
    {
        call 0 2 20 load
        with 0 20 21 cudaMemcpyAsync 1
        with 1 30 40 HtoD 1
        with 0 22 23 cudaLaunchKernel 2
        with 1 41 56 a 2
        with 0 24 25 cudaLaunchKernel 3
        with 2 50 70 ncclKernel_AllReduce 3
        with 0 26 57 cudaStreamSynchronize @CUDA_STREAM_REF=1
        call 0 60 72 cudaDeviceSynchronize
    } | gpu_run
}

@test "a device's time divides into work and the reasons for idling" {
    step >t.txt
    cells 'gpu_(compute|overlap|communication|copy|idle_.*)' t.txt | diff - <(
        cat <<'EOF'
gpu_compute a 0 1 15
gpu_overlap a 0 1 6
gpu_communication ncclKernel_AllReduce 0 2 14
gpu_copy HtoD 0 1 10
gpu_idle_host main 0 1 30
gpu_idle_host main/load 0 1 18
gpu_idle_host main/cudaDeviceSynchronize 0 1 2
gpu_idle_latency main/cudaMemcpyAsync 0 1 10
gpu_idle_other a 0 1 1
EOF
    )
    parents_hold_children t.txt
    tanalyze t.txt >report
    grep -q '100% is 100s on all threads' report
    grep -q '15.0% *10.0% *14.0% *61.0% *50.0% *10.0% *1.0%  rank 0 GPU$' report
    grep -q '^Computing overlaps 30% of the communication' report
    grep -q ' 18.0%  main/load' report
    tanalyze t.txt -t tsv >want
    tanalyze t.txt -t cube | cube_cells | grep -E '^(gpu|time)' >got
    same_cells <(grep -E '^(gpu|time)' want) got
    [ "$(tanalyze t.txt --time 35s:55s -t json | jq -c '.gpus | [.busy_s, .idle_s, .overlap_s]')" = \
        '[19,1,5]' ]
}

@test "a wait names its work, and divides between kernels and copies" {
    step >t.txt
    [ "$(tanalyze t.txt -t json | jq -c '.findings[] | [.property, .call_path[1], .time_s,
                                         .work[].name, .waited_for.stream]')" = \
        '["gpu_wait_kernel","cudaStreamSynchronize",18,"a","one"]
["gpu_wait_copy","cudaStreamSynchronize",12,"HtoD","one"]
["gpu_wait_kernel","cudaDeviceSynchronize",10,"ncclKernel_AllReduce","two"]' ]
    [ "$(tanalyze t.txt -t json | jq -c '[.properties.delay.total, .efficiency.offloading]')" = \
        '[40,0.54]' ]
    [ -z "$(cells 'imbalance' t.txt)" ]
    [ -z "$(cells 'gpu_.*' t.txt --patterns scalasca)" ]
}

@test "each sort of call waits for its own work only" {
    {
        with 0 1 2 cudaLaunchKernel 1
        with 1 2 8 a 1
        with 0 2 3 cudaEventRecord @CUDA_STREAM_REF=1 @CUDA_EVENT_REF=5
        with 0 3 4 cudaLaunchKernel 2
        with 2 4 9 b 2
        with 0 5 10 cudaEventSynchronize @CUDA_EVENT_REF=5
        with 0 20 25 cudaMemcpy 3
        with 1 21 24 HtoD 3
        with 0 30 32 cudaMemcpyAsync 4
        with 1 31 38 HtoD 4
        call 0 36 45 cudaFree
        # The clocks put the end of this kernel after that of the call.
        with 1 50 61 a 9
        call 0 52 60 cudaDeviceSynchronize
        call 0 70 71 cudaStreamSynchronize
    } | gpu_run >t.txt
    [ "$(cells 'gpu_wait.*' t.txt)" = 'gpu_wait_kernel main/cudaEventSynchronize 0 0 3
gpu_wait_kernel main/cudaDeviceSynchronize 0 0 8
gpu_wait_copy main/cudaMemcpy 0 0 3
gpu_wait_copy main/cudaFree 0 0 2' ]
}

@test "the critical path runs through kernels, from stream to stream, and back to the launch" {
    {
        with 0 10 11 cudaLaunchKernel 1
        with 1 12 40 a 1
        with 0 13 14 cudaLaunchKernel 2
        with 2 41 80 b 2
        call 0 20 81 cudaDeviceSynchronize
    } | gpu_run >t.txt
    [ "$(tanalyze t.txt -t json | jq -c '[.critical_path[] | [.location, .from_s, .to_s]]')" = \
        '[[0,0,11],[1,11,40],[2,40,80],[0,80,100]]' ]
    [ "$(cells 'delay_gpu.*' t.txt | cut -d' ' -f1,2 | xargs)" = 'delay_gpu b delay_gpu_longterm a' ]
}

@test "a launch waits for room in a deep queue, and threads that only poll or mark do not count" {
    {
        for i in {1..101}; do with 0 1 1 cudaLaunchKernel "$i"; done
        with 1 2 50 a 1
        with 0 10 51 cudaLaunchKernel 102
        call 3 0 105 poll
        call 4 0 110 'PyTorch Profiler'
    } | gpu_run | sed '3a #location id=3 name=poller type=cpu_thread group=P\
#location id=4 name=marks type=metric group=P' >t.txt
    [ "$(cells 'gpu_wait.*' t.txt)" = 'gpu_wait_kernel main/cudaLaunchKernel 0 0 40' ]
    [ "$(tanalyze t.txt -t json | jq -c '[.properties.time.total, .critical_path[].location]')" = \
        '[205,0,1,0]' ]
}

@test "a runtime that blocks in a system call still waits for the kernel" {
    {
        with 0 1 2 cudaLaunchKernel 1
        with 1 2 50 a 1
        call 0 10 51 cudaDeviceSynchronize
        call 0 11 50 sem_wait
        call 0 60 70 sem_wait
    } | gpu_run | sed '1i #region name=sem_wait paradigm=none role=wrapper' >t.txt
    [ "$(cells 'gpu_wait.*' t.txt)" = 'gpu_wait_kernel main/cudaDeviceSynchronize 0 0 40' ]
    [ "$(cells time t.txt | grep sem_wait)" = 'time main/sem_wait 0 0 10' ]
}

@test "the page shows the devices, and the work that a wait is for" {
    needs_browser
    step | sed 's/name=GPU/name=<b>/; s/group=GPU/group=<b>/' | tanalyze -o report.html
    node "$ROOT/tests/cmd/tanalyze-gpus.mjs" "$PWD/report.html"
}

@test "the host waits 9 s for the kernel of the shared case" {
    needs_shared
    tanalyze "$SHARED/cases/waits/device-synchronize.txt" -t json >report
    [ "$(jq -c '.findings[0] | [.property, .time_s, .percent, .work[0].name]' report)" = \
        '["gpu_wait_kernel",9,90,"kern"]' ]
}

@test "on real runs the wait for the GPU comes first, and busy and idle time equal a plain sum" {
    needs_shared
    for trace in hip-mi300 cloverleaf-openacc; do
        anchor=$TRACES/public/otf2/$trace/traces.otf2
        tanalyze "$anchor" -t json >report
        [ "$(jq -r '.findings[0].property' report)" = gpu_wait_kernel ]
        python3 "$ROOT/tests/cmd/devices.py" "$anchor" <report
        tanalyze "$anchor" -t json -j1 --memory 16M | cmp - report
    done
}

@test "so do they in the files of Kineto and Nsight Systems, and all sources have waits for work" {
    needs_shared
    profile=$TRACES/public/chrome/pytorch-ns.json.gz
    tanalyze -q "$profile" -t json | tee reports | python3 "$ROOT/tests/cmd/devices.py" "$profile"
    for name in cloverleaf h100-2gpu saxpy-mpi; do
        gzip -dc "$TRACES/public/nsys/$name.sqlite.gz" >run.sqlite
        tanalyze -q run.sqlite -t json | tee -a reports | python3 "$ROOT/tests/cmd/devices.py" run.sqlite
    done
    tanalyze -q "$TRACES/public/perfetto/rocprofv3.pftrace" -t json >>reports
    jq -se 'length == 5 and all(.[]; (.findings[0] | (.property | test("^gpu_wait")) and .work[0].name) and
        .gpus.critical_path_s > 0 and .gpus.idle_host_s > 0 and
        (.properties | .delay.total / (.gpu_wait_kernel.total + .gpu_wait_copy.total) - 1 | fabs) < 1e-6)' reports
}
