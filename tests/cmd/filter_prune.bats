load common
load calls

@test "--prune keeps what events, attributes and other definitions lead to, and nothing else" {
    trace >in.txt <<'END'
#tracekit 1
#clock resolution=1 offset=0
#attribute id=0 name=unused_attribute type=uint8
#attribute id=1 name=kept_attribute type=region
#node id=0 name=kept_root
#node id=1 name=unused_node parent=kept_root
#node id=2 name=kept_node parent=kept_root
#location_group id=0 name=kept_process type=process node=kept_node
#location id=0 name=kept_thread type=cpu_thread group=kept_process
#location id=1 name=kept_idle_thread type=cpu_thread group=kept_process
#region id=0 name=unused_region file=unused_file
#region id=1 name=kept_entered
#region id=2 name=kept_by_attribute
#region id=3 name=kept_by_property
#group id=0 name=kept_world type=comm_locations paradigm=mpi member=0
#group id=1 name=kept_ranks type=comm_group paradigm=mpi member=0
#group id=2 name=unused_regions type=regions member=unused_region
#group id=3 name=kept_regions type=regions member=unused_region member=kept_entered
#group id=4 name=kept_threads type=comm_locations paradigm=openmp member=0 member=1
#group id=5 name=kept_team_ranks type=comm_group paradigm=openmp member=0
#group id=6 name=unused_world type=comm_locations paradigm=pthread member=0
#comm id=0 name=kept_comm_world group=kept_ranks
#comm id=1 name=unused_comm group=kept_ranks parent=kept_comm_world
#comm id=2 name=kept_team group=kept_team_ranks
#parameter id=0 name=kept_parameter type=string
#node_property node=unused_node name=unused_property value:string=unused_value
#node_property node=kept_node name=kept_property value:region=kept_by_property
#string value=unused_string
#string value=kept_string
#events order=time unit=seconds locations=0
0 0 thread_team_begin team=kept_team
1 0 enter region=kept_entered @kept_attribute=kept_by_attribute
1 0 parameter_string parameter=kept_parameter value=kept_string
2 0 leave region=kept_entered
3 0 thread_team_end team=kept_team
#eof
END
    tfilter -q in.txt --prune -o out/traces.otf2
    valid out/traces.otf2
    diff <(grep -o 'kept_[a-z_]*' in.txt | sort -u) \
        <(otf2-print -G out/traces.otf2 | grep -o '\(kept\|unused\)_[a-z_]*' | sort -u)
    [ "$(events out)" = "$(events in.txt)" ]
}

@test "--prune follows the other filters, also from a pipe" {
    trace >in.txt <<<$'0 0 enter region=a\n1 0 enter region=b\n2 0 leave region=b\n3 0 leave region=a'
    tconv in.txt | tfilter -q --drop-region a --prune >out.txt
    [ "$(grep '^#region' out.txt | cut -f2,3)" = $'id=0\tname=b' ]
}

@test "real traces keep their events, as libotf2 sees them" {
    needs_shared
    printed() {
        otf2-print "$1" | sed -E 's/ <[0-9]+>//g'
    }
    for name in pingpong-papi sst-mpi-calls mpi-thread-multiple mpi-pthreads cuda-openmp xeonphi-tasks; do
        in=$TRACES/public/otf2/$name/traces.otf2
        tfilter -q "$in" --prune -o "$name/traces.otf2"
        valid "$name/traces.otf2"
        cmp <(printed "$in") <(printed "$name/traces.otf2")
        [ "$(wc -c <"$name/traces.def")" -lt "$(wc -c <"${in%.otf2}.def")" ]
        tfilter -q "$name" --prune | cmp - <(tconv -q "$name")
    done
}

@test "every kind of record keeps its references" {
    needs_shared
    in=$TRACES/recorded/otf2/every-record
    named() {
        tfilter -q "$in" "$@" | grep -v '^#' | sed -E 's/#[0-9]+//g'
    }
    cmp <(named) <(named --prune)
}
