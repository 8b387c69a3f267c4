# Three test hosts for mpirun.sh, which sources this inside its own network. Each has a name and a
# network of its own, and a cable to a bridge there. Nothing has a route out.

NET=192.0.2 # reserved for examples
export HOSTS=$NET.1,$NET.2,$NET.3
keepers=()

# make_hosts FOLDER: host N has FOLDER/N as its TMPDIR. FOLDER/traffic gets the bytes that each sends.
make_hosts() {
    local host keeper
    folder=$(realpath "$1")
    ip link add bridge0 type bridge
    ip address add $NET.254/24 dev bridge0
    ip link set bridge0 up
    for host in 1 2 3; do
        # A namespace lasts as long as a process is in it. This one says when it is there.
        exec {keeper}< <(exec unshare -n -u sh -c "hostname host$host && echo \$\$ && exec sleep 320")
        read -r -u $keeper "keepers[$host]"
        ip link add cable$host type veth peer name eth0 netns "${keepers[host]}"
        ip link set cable$host master bridge0 up
        nsenter -n -t "${keepers[host]}" ip -batch - <<<"link set lo up
            address add $NET.$host/24 dev eth0
            link set eth0 up"
    done

    # mpirun calls this in place of ssh.
    cat >"$folder/login" <<END
#!/usr/bin/env bash
keepers=(none ${keepers[*]}) host=\${1##*.}
TMPDIR='$folder'/\$host exec nsenter -n -u -t "\${keepers[host]}" sh -c "\${*:2}"
END
    chmod +x "$folder/login"
    export OMPI_MCA_plm=rsh OMPI_MCA_plm_rsh_agent=$folder/login OMPI_MCA_plm_rsh_no_tree_spawn=1
    export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=$NET.0/24 OMPI_MCA_oob_tcp_if_include=$NET.0/24
    export OMPI_MCA_if_base_do_not_resolve=1
}

remove_hosts() {
    awk '/cable/ { print $2 }' /proc/self/net/dev >"$folder/traffic"
    [ ${#keepers[@]} -eq 0 ] || kill "${keepers[@]}"
}
