load common
load calls

# renamed OPTION... <NAMES: the new names, in the same order.
renamed() {
    jq -R '{ph: "X", name: ., pid: 1, tid: 1, ts: input_line_number, dur: 0.5}' | jq -s . >in.json
    tfilter -q in.json "$@" -t jsonl | jq -r 'select(.kind == "enter").region'
}

@test "--rename does what sed -E does" {
    printf '%s\n' MPI_Send mpi_recv a/b/c 'x|y&z' baaac 'été 12' >names
    for rule in 's/^MPI_//' 's/mpi_(.)(.*)/\2-\1-&/i' 's/\//::/g' 's,/,\,,' 's/a*/x/g' 's/^./_/g' \
        's/$/!/g' 's/(x)|(c)/[\2\&\\]/g' 's/[[:digit:]]+$/N/' 's/b*$/-/g' 's/\<[a-c]/X/g'; do
        echo "$rule"
        grep -v "$([[ $rule == *[.*]/* ]] && echo é || echo '^$')" names >chosen
        sed -E "$rule" chosen >want
        renamed --rename "$rule" <chosen | diff -u want -
    done
    [ "$(renamed --rename s/a/b/ --rename s/b/c/g <<<ab)" = cc ]
}

@test "a rule that is wrong is refused, and one that changes nothing gets a note" {
    trace >in.txt <<<'0 0 enter region=main'
    for rule in '' main s/a/b s/a s//b/ s/a/b/x 'y/a/b/'; do
        fails_with 'expected s/PATTERN/TEXT/' tfilter in.txt --rename "$rule"
    done
    fails_with "--rename 's/(/x/': " tfilter in.txt --rename 's/(/x/'
    fails_with 'the pattern has no group 1' tfilter in.txt --rename 's/\(a\)/\1/'
    run -0 tfilter in.txt --rename s/x/y/ -t null
    [[ $output == *'changes no region'* ]]
}

@test "--demangle agrees with c++filt, and keeps the symbol as the canonical name" {
    printf '%s\n' _ZN4mesh4gridILi3EE5solveEi _Z1fv@plt 'launch _Z6kernelPf' _Zbroken i main my_Z1fv >names
    renamed --demangle <names | diff -u <(c++filt <names) -
    tfilter -q in.json --demangle -o out/traces.otf2
    otf2-print -G out/traces.otf2 | grep -F '"mesh::grid<3>::solve(int)"' | grep -F 'Aka. "_ZN4mesh4grid'
}

@test "--short-names drops the lists, but no operator and no other brackets" {
    cat >pairs <<'END'
_ZN4mesh4gridILi3EE5solveEi;mesh::grid::solve
std::vector<std::pair<int, long> >::size() const;std::vector::size
void f<(1>2), g(int)>(int (*)(char)) &&;void f
A<int>::operator()(int) const;A::operator()
operator<< <char>(std::ostream&, A<char>);operator<<
A::operator<(A const&);A::operator<
A::operator->();A::operator->
A::operator+=(int);A::operator+=
A::operator new[](unsigned long);A::operator new[]
(anonymous namespace)::f(int)::{lambda(int)#1}::operator()(int) const;(anonymous namespace)::f::{lambda#1}::operator()
int g(T) [with T = int [3]];int g
<idle> (0);<idle> (0)
Memcpy HtoD (Pageable -> Device);Memcpy HtoD (Pageable -> Device)
cut<off(int;cut<off(int
END
    cut -d';' -f1 pairs | renamed --short-names | diff -u <(cut -d';' -f2 pairs) -
}

@test "filters go by the old names, and a profile by the new" {
    trace >in.txt <<'END'
0 0 enter region=f<int>
1 0 leave region=f<int>
1 0 enter region=f<long>
2 0 leave region=f<long>
2 0 enter region=f<char>
3 0 leave region=f<char>
END
    [ "$(tfilter -q in.txt --short-names --drop-region 'f<char>' -t folded)" = "$(printf 'f 2000000000')" ]
}
