# awk -v seed=N -f random_paraver.awk: prints well-formed Paraver records that make no sense. Calls
# cross, exits lack their entries, collectives disagree, and many records have one time.
function pick(n) { return int(rand() * n) }
function where() { return "1:1:" 1 + pick(3) ":" 1 + pick(2) }
function pair(    n) {
    n = pick(12)
    if (n < 2) return "50000001:" pick(2) * pick(6)
    if (n < 4) return "50000002:" (pick(2) ? 0 : (pick(8) ? 8 : 7) ":50100004:" 1 + pick(3) ":50100003:" pick(2))
    if (n < 5) return "60000001:" pick(2)
    if (n < 7) return "60000018:" pick(2) * pick(4)
    if (n < 8) return "60000006:" substr("3650", 1 + pick(4), 1) ":60000032:" pick(3)
    if (n < 9) return "60000019:" pick(2) * pick(4)
    if (n < 10) return "1000:" pick(3)
    return (n < 11 ? 42000050 + pick(2) : 2000) ":" pick(100)
}

BEGIN {
    srand(seed)
    print "#Paraver (25/12/2026 at 12:00):0_ns:1:1:3(2:1,2:1,2:1),3"
    print "c:1:1:3:1:2:3\nc:1:2:2:3:1\nc:1:3:1:2"
    for (line = 0; line < 400; line++) {
        time = pick(seed % 2 ? 40 : 4000)
        if (pick(5)) {
            print "2:" where() ":" time ":" pair() (pick(2) ? ":" pair() : "")
        } else {
            arrival = time + pick(20)
            print "3:" where() ":" time ":" time ":" where() ":" pick(arrival + 1) ":" arrival ":" line ":" pick(2)
        }
    }
}
