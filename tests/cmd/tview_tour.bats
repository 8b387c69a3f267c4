# Real traces on tview's page in Chromium. An error in its console fails the test.

load common
load tview

@test "real traces can be zoomed, hovered over and searched" {
    needs_browser
    needs_shared
    for stop in otf2/partdiff-hybrid=MPI_Allreduce otf2/cloverleaf-openacc=viscosity_kernel \
        otf2/lo2s-rome=kworker otf1/wrf=MPI_Wait; do
        serve "$TRACES/public/${stop%=*}"
        stops+=("$URL" "${stop#*=}")
    done
    browse tview_tour.mjs "${stops[@]}"
}
