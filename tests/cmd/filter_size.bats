load common
load calls

# 2 locations make 3000 calls each, of 1ns to 3ms, and a message of 1ns.
many_calls() {
    awk 'BEGIN {
        for (l = 0; l < 2; l++) {
            printf "0\t%d\tenter\tregion=MPI_Sendrecv\n", l
            printf "0\t%d\tmpi_%s=%d\tcomm=world\ttag=1\tbytes=4\n", l, l ? "recv\tsender" : "send\treceiver", 1 - l
            printf "0.000000001\t%d\tleave\tregion=MPI_Sendrecv\n", l
            for (i = 1; i <= 3000; i++) {
                printf "%d\t%d\tenter\tregion=f%d\n", i, l, i % 7
                printf "%d.%09d\t%d\tleave\tregion=f%d\n", i, 1.005 ^ ((i * 7 + l) % 3000), l, i % 7
            }
        }
    }' | tconv -q -o in/traces.otf2
}

@test "--min-duration keeps a call of exactly that length, and those that hold communication" {
    trace >in.txt <<'END'
0 0 enter region=exact
1 0 enter region=short
1 0 parameter_int parameter=n value=3
2.999999999 0 leave region=short
2.999999999 0 enter region=outer
3 0 enter region=MPI_Send
3 0 mpi_send receiver=1 comm=world tag=1 bytes=4
3 0 leave region=MPI_Send
3 0 leave region=outer
4 0 leave region=exact
5 0 enter region=short
8.999999999 0 leave region=short
9 0 enter region=endless
END
    gives in.txt --min-duration 4s <<'END'
0 0 enter exact
2.999999999 0 enter outer
3 0 enter MPI_Send
3 0 mpi_send receiver=1 comm=world tag=1 bytes=4
3 0 leave MPI_Send
3 0 leave outer
4 0 leave exact
9 0 enter endless
END
    [ "$(regions in.txt --min-duration 2s)" = 'MPI_Send endless exact outer short' ]
    [ "$(regions in.txt --min-duration 4s --drop p2p)" = 'endless exact' ]
    [ "$(regions in.txt --max-depth 0)" = 'MPI_Send exact outer' ]
}

@test "a task has a depth of its own, and its communication is not that of the call around it" {
    trace >in.txt <<'END'
0 0 enter region=main
1 0 enter region=wait
2 0 omp_task_switch task=1
3 0 enter region=task
4 0 enter region=MPI_Send
4 0 mpi_send receiver=1 comm=world tag=1 bytes=4
5 0 leave region=MPI_Send
5 0 enter region=deep
6 0 leave region=deep
6 0 leave region=task
7 0 omp_task_switch task=0
8 0 leave region=wait
9 0 leave region=main
END
    [ "$(regions in.txt --max-depth 1)" = 'MPI_Send main task' ]
}

@test "--max-depth cuts the stack of a sample short" {
    in_contexts >in.txt <<'END'
0 sample c unwind=5
1 sample c unwind=0
2 sample x unwind=2
3 sample main unwind=1
END
    events in.txt --max-depth 2 | cut -d' ' -f1,4,5 |
        diff -u - <(printf '%s\n' '0 a unwind=3' '1 a unwind=0' '2 a unwind=1' '3 main unwind=1')
}

@test "random calls and calling contexts agree with a naive model" {
    for seed in $(seq "${SEEDS:-6}"); do
        for style in plain contexts; do
            random_calls "$seed" "$style" min=$((seed % 6 * 4 + 3))
            agrees --min-duration $((seed % 6 * 4 + 3))s
            random_calls "$seed" "$style" depth=$((seed % 4 + 1))
            agrees --max-depth $((seed % 4 + 1))
            random_calls "$seed" "$style" depth=2 min=4 drop=a subtree=d
            agrees --max-depth 2 --min-duration 4s --drop-region 'a*' --drop-subtree 'd*'
        done
    done
}

@test "a call is judged by an end that is any number of events away" {
    awk 'BEGIN {
        for (k = 0; k < 2; k++) {
            printf "%d\t0\tenter\tregion=outer%d\n", k, k
            for (i = 0; i < 40000; i++)
                printf "%d\t0\tenter\tregion=inner\n%d\t0\tleave\tregion=inner\n", k, k
            printf "%d\t0\tleave\tregion=outer%d\n", k * 9, k
        }
    }' >in.txt
    gives in.txt --min-duration 1s <<<$'1 0 enter outer1\n9 0 leave outer1'
}

@test "--max-size picks the least duration that fits, in each format and after compression" {
    many_calls
    scale=$(for unit in ns us ms s; do printf "%s$unit " 1 1.5 2 3 5 7 10 15 20 30 50 70 100 150 200 300 500 700; done)
    for job in t.otf2:50000 t.txt:100000 t.txt.gz:20000 t.trk:8000 t.otf:20000 t.otf2.tar:60000; do
        name=${job%:*} limit=${job#*:}
        rm -rf fit same less
        picked=$(tfilter in --max-size "$limit" --prune -o "fit/$name" 2>&1 |
            sed -n 's/.*picked --min-duration //p')
        [ "$(bytes_in fit)" -le "$limit" ]
        tfilter -q in --min-duration "$picked" --prune -o "same/$name"
        diff -r fit same
        tfilter -q in --min-duration "$(grep -oP "[^ ]+(?= \Q$picked\E )" <<<"$scale")" --prune -o "less/$name"
        [ "$(bytes_in less)" -gt "$limit" ]
    done
}

@test "--max-size counts the headers of a bundle, and the closing line gives its size" {
    many_calls
    tconv in all.otf2.tar
    most=$(($(bytes_in all.otf2.tar) - 1))
    tfilter -q in --max-size "$most" -o less.otf2.tar
    [ "$(bytes_in less.otf2.tar)" -le "$most" ]
    run -0 tfilter in --max-size "$most" -o less.otf2.zip
    [[ $output == *"($(awk -v bytes="$(bytes_in less.otf2.zip)" 'BEGIN { printf "%.1f", bytes / 1024 }') KiB)"* ]]
}

@test "--max-size counts to the byte, also from a pipe to a pipe and within a window" {
    many_calls
    tfilter -q in --time :900s --min-duration 20us >want
    tconv -q in | tfilter -q --time :900s --max-size "$(wc -c <want)" | cmp - want
    tfilter -q in --time :900s --max-size $(($(wc -c <want) - 1)) |
        cmp - <(tfilter -q in --time :900s --min-duration 30us)
}

@test "--max-size says that all fits, or that nothing does" {
    many_calls
    run -0 tfilter in --max-size 1G -o all.txt
    [[ $output == *'--max-size 1G: the output fits as it is'* ]]
    tconv in | cmp - all.txt
    fails_with 'nothing fits, since the definitions and the longest calls alone take' \
        tfilter in --max-size 100 -o none.txt
    [ ! -e none.txt ]
}

# Two ranks exchange 400 messages of 1 to 400 bytes, with a synchronous amount at each call.
counters_and_messages() {
    {
        trace <<'END'
#tracekit 1
#clock resolution=1000 offset=0
#location_group id=0 name=P0
#location_group id=1 name=P1
#location id=0 name=a group=P0
#location id=1 name=b group=P1
#region id=0 name=main
#region id=1 name=MPI_Sendrecv
#group id=0 name=all type=comm_locations member=0 member=1
#group id=1 name=world type=comm_group member=0 member=1
#comm id=0 name=world group=world
#metric_member id=0 name=flops mode=accumulated_last value_type=uint64
#metric_class id=0 occurrence=synchronous_strict member=flops
#events order=time
END
        awk 'function call(t, l, what, name) {
                printf "%.3f %d metric metric=#0 flops=%d\n%.3f %d %s region=%s\n", t, l, t * 7, t, l, what, name
            }
            BEGIN {
                for (l = 0; l < 2; l++) call(0, l, "enter", "main")
                for (i = 1; i <= 400; i++) for (l = 0; l < 2; l++) {
                    call(i + l / 2, l, "enter", "MPI_Sendrecv")
                    printf "%.3f %d mpi_%s=%d comm=world tag=1 bytes=%d\n", i + l / 2, l, l ? "recv sender" : "send receiver", 1 - l, i
                    call(i + l / 2 + 0.001, l, "leave", "MPI_Sendrecv")
                }
                for (l = 0; l < 2; l++) call(500, l, "leave", "main")
                print "#eof"
            }' | trace
    } >in.txt
}

@test "--max-size thins counters and keeps their sums, and then takes the smallest messages" {
    counters_and_messages
    sums() {
        awk -F'\t' '$3 == "metric" { sum[$2] += substr($5, 7) } END { print sum[0], sum[1] }' "$1"
    }
    run -0 tfilter in.txt --max-size 120K -o thin.txt
    [[ $output == *'thinned counters to one sample in'* && $output != *messages* ]]
    [ "$(messages thin.txt)" = "$(messages in.txt)" ]
    run -0 tfilter in.txt --max-size 50K -o few.txt
    [[ $output == *'removed the messages below 384 B'* ]]
    [ "$(grep -oP 'mpi_send.*bytes=\K\d+' few.txt | paste -sd' ')" = "$(seq -s' ' 384 400)" ]
    run -0 tfilter in.txt --max-size 2K -o none.txt
    [[ $output == *'added --drop p2p'* ]]
    for job in thin:120 few:50 none:2; do
        [ "$(wc -c <"${job%:*}.txt")" -le $((${job#*:} * 1024)) ]
        [ "$(sums "${job%:*}.txt")" = "$(sums in.txt)" ]
        tcheck "${job%:*}.txt"
    done
    tconv -q in.txt -t trk | tfilter -q -j1 --memory 1M --max-size 50K | cmp - few.txt
}

@test "--max-size gets real traces of counters into little JSON" {
    needs_shared
    for job in otf1/wrf:5 otf2/lo2s-rome:10; do
        tconv -q "$TRACES/public/${job%:*}" --force -o in.trk
        tfilter in.trk --max-size "${job#*:}M" --force -o out.json
        size=$(wc -c <out.json)
        ((size <= ${job#*:} << 20 && size > ${job#*:} << 19))
        [ "$(jq '[.traceEvents[].ph] | contains(["X", "C"])' out.json)" = true ]
    done
}

@test "the dry runs of --max-size count no loss and no event" {
    many_calls
    report() {
        tfilter in "$@" --force -o out/t.otf 2>&1 | grep -v picked
    }
    want=$(report --min-duration 20us)
    [ "$(report --max-size "$(bytes_in out)")" = "$want" ]
}

@test "values that make no sense are refused" {
    trace >in.txt <<<'0 0 enter region=main'
    fails_with "--min-duration '10 apples': expected a time" tfilter in.txt --min-duration '10 apples'
    fails_with "--max-depth '-1': expected a number" tfilter in.txt --max-depth -1
    fails_with "--max-size 'big': expected a size" tfilter in.txt --max-size big
}

@test "real traces stay valid and keep their messages" {
    needs_shared
    for name in pingpong-papi sst-mpi-calls mpi-thread-multiple mpi-pthreads cuda-openmp xeonphi-tasks; do
        in=$TRACES/public/otf2/$name
        tfilter -q "$in" --min-duration 1ms --max-depth 3 -o "$name/traces.otf2"
        valid "$name/traces.otf2"
        [ "$(messages "$name")" = "$(messages "$in")" ]
        [ "$(tconv -q "$name" | grep -cP '\tenter\t')" -lt "$(tconv -q "$in" | grep -cP '\tenter\t')" ]
    done
    /usr/bin/python3 - xeonphi-tasks/traces.otf2 <<'END' >count
import otf2, sys
with otf2.reader.open(sys.argv[1]) as trace:
    print(sum(1 for _ in trace.events))
END
    [ "$(cat count)" -eq "$(tconv -q xeonphi-tasks | grep -vc '^#')" ]
}
