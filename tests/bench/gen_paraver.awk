# awk -v ranks=N -v steps=N -f gen_paraver.awk: prints a .prv file in the manner of Extrae. In each
# step a rank exchanges messages along a ring and joins a broadcast, whose root changes.
function call(rank, from, to, type, value, details) {
    printf "1:%s:%.0f:%.0f:%d\n", where[rank], from, to, value + 2
    printf "2:%s:%.0f:%d:%d%s:42000050:%d:42000059:%d:70000001:%d\n", where[rank], from, type, value,
        details, 1000 + from % 977, 2000 + from % 1013, value
    printf "2:%s:%.0f:%d:0:42000050:%d:42000059:%d\n", where[rank], to, type, to % 97, to % 101
}

BEGIN {
    for (r = 1; r <= ranks; r++) {
        where[r] = r ":1:" r ":1"
        tasks = tasks (r > 1 ? "," : "") "1:1"
        members = members ":" r
    }
    printf "#Paraver (25/12/2026 at 12:00):%.0f_ns:1(%d):1:%d(%s),1\n", steps * 10000, ranks, ranks, tasks
    print "c:1:1:" ranks members
    for (s = 0; s < steps; s++) {
        t = s * 10000
        for (r = 1; r <= ranks; r++)
            call(r, t + 100, t + 200, 50000001, 4)
        for (r = 1; r <= ranks; r++) {
            late = (r * 7 + s) % 10 * 300
            call(r, t + 1000 + late, t + 1100 + late, 50000001, 1)
            printf "3:%s:%.0f:%.0f:%s:%.0f:%.0f:%d:%d\n", where[r], t + 1000 + late, t + 1100 + late,
                where[r % ranks + 1], t + 200, t + 6000, 1024 + s % 7, s % 5
        }
        for (r = 1; r <= ranks; r++)
            call(r, t + 5000, t + 6000, 50000001, 5)
        for (r = 1; r <= ranks; r++)
            call(r, t + 7000, t + 10000, 50000002, 7, r == s % ranks + 1 ? \
                ":50100001:8:50100003:1:50100004:1" : ":50100002:8:50100004:1")
    }
}
