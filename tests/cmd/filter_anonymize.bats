load common
load calls

# A secret in each place that can hold text.
secrets() {
    trace >in.txt <<'END'
#tracekit 1
#clock resolution=1 offset=0
#attribute id=0 name=secret_attribute type=string description=secret_about
#node id=0 name=secret.example.org class=node
#location_group id=0 name=MPI~Rank~0 type=process node=secret.example.org
#location_group id=1 name=Rank~1~on~secret type=process node=secret.example.org
#location id=0 name=Master~thread type=cpu_thread group=MPI~Rank~0
#location id=1 name=secret_thread type=cpu_thread group=Rank~1~on~secret
#region id=0 name=secret_solver paradigm=compiler file=/home/secret/a.c canonical=_Z6secret description=secret~text
#region id=1 name=MPI_Send paradigm=mpi file=MPI description=secret_note
#region id=2 name=!$omp~critical(secret)~@secret.c:3 paradigm=openmp file=/home/secret/a.c
#region id=3 name=MPI_Secret_helper paradigm=compiler
#region id=4 name=cudaSecretKernel role=function paradigm=cuda
#region id=5 name=cudaMalloc role=wrapper paradigm=cuda
#region id=6 name=omp_set_lock paradigm=openmp
#region id=7 name=secret_program role=artificial paradigm=measurement_system
#region id=8 name=MPI_Bcast paradigm=user
#region id=9 name=function_1 paradigm=user
#metric_member id=0 name=secret_counter type=user value_type=uint64 unit=secret_unit
#metric_member id=1 name=PAPI_TOT_CYC type=papi value_type=uint64 unit=#
#group id=0 name= type=comm_locations paradigm=mpi member=0 member=1
#group id=1 name=secret_group type=comm_group paradigm=mpi member=0 member=1
#comm id=0 name=MPI_COMM_WORLD group=secret_group
#comm id=1 name=secret_comm group=secret_group
#parameter id=0 name=secret_parameter type=string
#source_location id=0 file=/home/secret/b.c line=1
#io_regular_file id=0 name=/scratch/secret.h5
#marker_class id=0 group=secret_markers category=secret_category severity=none
#trace machine=secret_machine creator=secret_tool description=./secret~--run uid=1
#trace_property name=SECRET::NAME value=true
#trace_property name=OTF2::HOST value=secret
#trace_property name=OTF2::MPI_COMMUNICATION_COMPLETE value=true
#node_property node=secret.example.org name=secret_property value:string=secret_value
#marker time=1 duration=0 class=#0 scope=global text=secret_marker
#string value=secret_unused
#string value=secret_in_attribute
#string value=secret_in_parameter
#string value=./secret
#string value=424242
#events order=time unit=seconds locations=0-1
0 0 program_begin name=./secret argument=424242 argument=/home/secret/a.c
1 0 enter region=secret_solver @secret_attribute=secret_in_attribute
1 0 parameter_string parameter=secret_parameter value=secret_in_parameter
2 0 leave region=secret_solver
3 0 program_end status=0
#eof
END
}

@test "no byte of a secret is left, in any format" {
    secrets
    for name in t.otf2 t.txt t.otf t.trk; do
        tfilter -q in.txt --anonymize -o "out/$name"
    done
    valid out/t.otf2
    tconv -q out/t.otf -o out/otf.txt
    tconv -q out/t.trk -o out/trk.txt
    run -1 grep -rilaE 'secret|424242' out
}

# shellcheck disable=SC2016 # the name of a construct
@test "names of APIs and of tools stay" {
    secrets
    tfilter -q in.txt --anonymize >out.txt
    [ "$(grep '^#region' out.txt | cut -f3 | cut -c6- | sed 's/_[0-9]*$//' | paste -sd,)" = \
        'function,MPI_Send,!$omp critical @place,function,function,cudaMalloc,omp_set_lock,function,MPI_Bcast,function' ]
    for name in 'MPI Rank 0' 'Master thread' MPI_COMM_WORLD PAPI_TOT_CYC OTF2::MPI_COMMUNICATION_COMPLETE; do
        grep -qF "name=$name"$'\t' out.txt
    done
}

@test "equal names stay equal, and different ones different" {
    secrets
    tfilter -q in.txt --anonymize >out.txt
    file=$(grep -oP '^#region\tid=0\t.*\tfile=\K[^\t]+' out.txt)
    [[ $file == file_* ]]
    [ "$(grep -cP "=$file(\t|$)" out.txt)" -eq 3 ]
    [ "$(grep '^#region' out.txt | cut -f3 | sort -u | wc -l)" -eq 10 ]
    tconv in.txt | tfilter -q --anonymize | cmp - out.txt
}

@test "a name that only an event has is replaced too" {
    secrets
    sed -i -E '/^[0-9]/ { s/secret_solver/secret_undefined/; s/secret_in_parameter/secret_late/ }' in.txt
    tfilter -q in.txt --anonymize -o out/t.otf2
    otf2-print out/t.otf2 | grep -E '^LEAVE.*"<missing [0-9]+>"'
    run -1 grep -rila secret out
}

@test "--ranks still finds the original ranks" {
    trace >in.txt <<'END'
0 0 mpi_send receiver=2 comm=world tag=1 bytes=4
1 1 enter region=f
2 2 mpi_recv sender=0 comm=world tag=1 bytes=4
2 2 enter region=f
END
    tfilter -q in.txt --ranks 1-2 --anonymize -o out.txt
    gives out.txt --ranks 2 <<<'2 2 enter function_1'
}

@test "real traces lose their hosts, paths and functions, and nothing else" {
    needs_shared
    while read -r name words; do
        in=$TRACES/public/$name out=${name#*/}
        tconv -q "$in" "whole/$out.otf2"
        tconv -q "whole/$out.otf2" >in.txt
        for word in ${words//|/ }; do
            grep -qF "$word" in.txt
        done
        tfilter -q "$in" --anonymize -o "$out/traces.otf2"
        otf2-print -G "$out/traces.otf2" >/dev/null
        run -1 grep -rlaE "$words" "$out"
        tconv -q "$out" >out.txt
        cmp <(grep -v '^#' in.txt | cut -f1-3) <(grep -v '^#' out.txt | cut -f1-3)
        [ "$(grep -c 'region=MPI_' out.txt)" = "$(grep -c 'region=MPI_' in.txt)" ]
    done <<'END'
otf2/mpi-thread-multiple /home/|bin4
otf2/xeonphi-tasks ferry|stolle|jacobi
otf2/hip-mi300 faraday|ornl|heavy_kernel|GPU-a705|/home/
otf1/jacobi-mpi-cuda jacobi
END
}

@test "a name is public only if it is on a list, and no id or date stays" {
    trace >in.txt <<'END'
#clock resolution=1000 offset=1695835542000 date=1695835542481129000
#trace uid=123456789
#attribute id=0 name=ProcessId type=uint64
#attribute id=1 name=bytes type=uint64
#attribute id=2 name=mine type=double
#parameter id=0 name=owner type=int64
#parameter id=1 name=iteration type=int64
#metric_member id=0 name=Process~ID value_type=uint64
#metric_member id=1 name=PAPI_SECRET type=papi value_type=uint64
#metric_class id=0 member=#0 member=#1
#location_group id=0 name=process~24716
#location id=209770 name=thread~209770 group=#0
#location_group_property group=#0 name=job value:uint64=24716
#location_property location=209770 name=otf1::secret value:string=24716
#region id=0 name=MPI_HaloSecret paradigm=user
#region id=1 name=MPI_Secret paradigm=mpi
#region id=2 name=cudaSecret paradigm=cuda role=wrapper
#region id=3 name=mpi_send_ paradigm=sampling
#marker_class id=0
#marker time=1 duration=1 class=#0 scope=global
1 209770 enter region=#0 @ProcessId=24716 @bytes=8 @mine=1695835542.5
2 209770 parameter_int parameter=owner value=24716
2 209770 parameter_int parameter=iteration value=7
2 209770 metric metric=#0 Process~ID=24716 PAPI_SECRET=5
3 209770 buffer_flush stop=4
4 209770 leave region=#0 @ProcessId=24716
END
    tfilter -q in.txt --anonymize >out.txt
    run -1 grep -iE 'secret|24716|209770|16958|123456789|date=' out.txt
    grep -P '^#clock\t.*offset=0$' out.txt
    grep -P '^#marker\ttime=1.000\t' out.txt
    grep -F name=mpi_send_ out.txt
    diff <(grep -v '^#' out.txt | tr '\t' ' ') - <<'END'
1.000 0 enter region=function_1 @bytes=8
2.000 0 parameter_int parameter=parameter_1 value=-9223372036854775808
2.000 0 parameter_int parameter=iteration value=7
2.000 0 metric metric=#0 metric_1=0 metric_2=5
3.000 0 buffer_flush stop=4.000
4.000 0 leave region=function_1
END
}

@test "a clock that counts from 1970 starts at the first event" {
    trace >in.txt <<'END'
#clock resolution=1 offset=0
1695835542 0 enter region=f
1695835544 0 leave region=f
END
    [ "$(tfilter -q in.txt --anonymize | grep -v '^#' | cut -f1 | paste -sd,)" = 0,2 ]
}

@test "every function of MPI's header stays" {
    command -v mpicc >/dev/null || lacks mpicc
    echo '#include <mpi.h>' >mpi.c
    mpicc -E mpi.c | grep -oP '\bMPI_[A-Z][a-z][a-z_0-9]*(?= ?\()' |
        grep -vE '_(c|f|f08)2(c|f|f08)$|^MPI_(Aint|Fint)$' | sort -u >want
    [ "$(wc -l <want)" -gt 300 ]
    sed 's/^/0\t0\tenter\tregion=/' want | tfilter -q --anonymize --raw |
        grep -oP '\tenter\tregion=\K.*' | diff want -
}

@test "no real trace leaves a private word, a date or an id in any format" {
    needs_shared
    mapfile -t suffixes < <(tconv --list-formats | awk '$3 == "yes" && $4 ~ /^\./ { print $4 }')
    # All of them take minutes, so it needs ALL_TRACES=1.
    inputs=("$TRACES"/public/{otf2/pingpong-papi,otf1/hello,chrome/rocprof.json.gz})
    [ -z "${ALL_TRACES:-}" ] || inputs=("$TRACES"/public/{otf1,otf2}/*/ "$TRACES"/*/epilog/*/epik_*
        "$TRACES"/recorded/*/{vampir,eztrace}* "$TRACES"/public/{chrome/*.gz,paraver/*.prv*})
    for in in "${inputs[@]}"; do
        rm -rf out
        tconv -q "$in" >in.txt
        for suffix in "${suffixes[@]}"; do
            tfilter -q "$in" --anonymize -o "out/$suffix/t$suffix"
        done
        tconv -q out/.trk/t.trk out/trk.txt
        "$BATS_TEST_DIRNAME/leaks.py" "$BUILD/bin/tfilter" in.txt out | sed "s,^,$in: ," >>leaks
    done
    diff /dev/null leaks
    # The check finds what is there.
    mkdir plain
    tconv -q "${inputs[0]}" | tee plain/t.txt >in.txt
    [ -n "$("$BATS_TEST_DIRNAME/leaks.py" "$BUILD/bin/tfilter" in.txt plain)" ]
}
