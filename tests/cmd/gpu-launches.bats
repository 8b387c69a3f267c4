#!/usr/bin/env bats
# GPU launches find their kernels and copies, in exports and after cuts.

load common

# A thread, two streams, and the regions of CUDA.
header() {
    cat <<'EOF'
#location_group id=0 name=P type=process
#location id=0 name=Master type=cpu_thread group=P
#location id=1 name=CUDA[0:1] type=accelerator_stream group=P
#location id=2 name=CUDA[0:2] type=accelerator_stream group=P
#region name=cudaLaunchKernel paradigm=cuda role=wrapper
#region name=cudaGraphLaunch paradigm=cuda role=wrapper
#region name=cudaStreamSynchronize paradigm=cuda role=wrapper
#region name=a paradigm=cuda role=kernel
#region name=b paradigm=cuda role=kernel
EOF
}

# arrows [TRACE]: the times of each launch and its work, from the links of Pajé.
arrows() {
    tconv -q "$@" -t paje | awk '$3 == "K" && $1 == 9 { from[$6] = $2 }
                                 $3 == "K" && $1 == 10 { to[$6] = $2 }
                                 END { for (k in from) printf "%.9g %.9g\n", from[k], to[k] }' | sort
}

# Five rounds of 20 launches. Each is long before its kernel, and a synchronisation ends the round.
deep_queue() {
    header
    echo '#attribute name=CUDA_STREAM_REF type=location'
    awk 'BEGIN {
        for (round = 0; round < 5; round++) {
            t = 1000 * round
            for (i = 0; i < 20; i++) {
                print t + 10 * i, 0, "enter cudaLaunchKernel @CUDA_STREAM_REF=1"
                print t + 10 * i + 4, 0, "leave cudaLaunchKernel"
                print t + 40 * i + 5, 1, "enter", i % 3 ? "a" : "b"
                print t + 40 * i + 45, 1, "leave", i % 3 ? "a" : "b"
            }
            print t + 200, 0, "enter cudaStreamSynchronize"
            print t + 810, 0, "leave cudaStreamSynchronize @CUDA_STREAM_REF=1"
        }
    }' | sort -s -n -k1,1
}

@test "correlation ids pair in any order, a graph with all its kernels, and lone ends not at all" {
    header >t.txt
    cat >>t.txt <<'EOF'
#attribute name=correlation type=uint64
1 0 enter cudaLaunchKernel @correlation=7
2 0 leave cudaLaunchKernel
3 0 enter cudaLaunchKernel @correlation=8
4 0 leave cudaLaunchKernel
5 0 enter cudaLaunchKernel @correlation=9
6 0 leave cudaLaunchKernel
7 0 enter cudaGraphLaunch @correlation=10
8 0 leave cudaGraphLaunch
10 2 enter a @correlation=8
11 2 leave a
12 1 enter a @correlation=3
13 1 leave a
14 1 enter a @correlation=7
15 1 leave a
16 1 enter a @correlation=10
17 2 enter b @correlation=10
18 1 leave a
19 2 leave b
EOF
    [ "$(arrows t.txt | xargs)" = "1 14 3 10 7 16 7 17" ]
    [ "$(tconv -q t.txt -t paje | pj_dump | grep -c '^Link.*Launch')" -eq 4 ]
    tconv t.txt t.json
    [ "$(jq -c '[.traceEvents[] | select(.name == "launch")] | group_by(.id) |
                map(map(.ts / 1e6)) | sort' t.json)" = '[[1,14],[3,10],[7,16],[7,17]]' ]
    tconv t.json -t chrome | grep -c '"launch"' | grep -qx 8
}

@test "without ids each stream keeps its order, and a synchronisation ends a launch that failed" {
    header >t.txt
    cat >>t.txt <<'EOF'
#attribute name=CUDA_STREAM_REF type=location
1 0 enter cudaLaunchKernel @CUDA_STREAM_REF=1
2 0 leave cudaLaunchKernel
3 0 enter cudaLaunchKernel @CUDA_STREAM_REF=2
4 0 leave cudaLaunchKernel
5 0 enter cudaLaunchKernel @CUDA_STREAM_REF=2
6 0 leave cudaLaunchKernel
7 2 enter b
8 2 leave b
9 1 enter a
10 1 leave a
11 0 enter cudaStreamSynchronize
12 0 leave cudaStreamSynchronize @CUDA_STREAM_REF=2
13 0 enter cudaLaunchKernel @CUDA_STREAM_REF=2
14 0 leave cudaLaunchKernel
15 2 enter b
16 2 leave b
EOF
    [ "$(arrows t.txt | xargs)" = "1 9 13 15 3 7" ]
    [ "$(tfilter -q t.txt --drop-locations 1 | arrows | xargs)" = "13 15 3 7" ]
}

@test "after a cut through a deep queue, each launch has the kernel that it had" {
    deep_queue >t.txt
    arrows t.txt >all
    [ "$(wc -l <all)" -eq 100 ]
    for from in 52 57 125 1100; do
        tfilter -q t.txt --time "${from}s:3100s" -o cut.txt --force
        tcheck --strict cut.txt
        awk -v from="$from" '$1 > from && $2 < 3100' all | diff - <(arrows cut.txt)
    done
    tfilter -q t.txt --drop-region b | arrows >got
    awk '$1 % 1000 % 30' all | diff - got
    # The stream is busy throughout, so nothing shows how much was queued.
    [ -z "$(tfilter -q t.txt --time 52s:300s | arrows)" ]
    tfilter -q t.txt --raw --drop-region b -o raw.txt
    run ! grep -q unpaired raw.txt
}

@test "Score-P's launches and copies all find their work, also in cuts" {
    needs_shared
    clover=$TRACES/public/otf2/cloverleaf-openacc/traces.otf2
    arrows "$clover" >all
    [ "$(wc -l <all)" -eq "$(otf2-print "$clover" | grep -cE '^ENTER.*"cu(LaunchKernel|Memcpy)')" ]
    awk '$2 < $1 || $2 > $1 + 0.1 { exit 1 }' all
    for cut in '--time 1.55049s:2s' '--time 50%:60%' '--min-duration 10us' '--drop rma_get'; do
        # shellcheck disable=SC2086
        tfilter -q "$clover" $cut | arrows >got
        [ "$(wc -l <got)" -gt 100 ]
        [ -z "$(comm -13 all got)" ]
    done
}
