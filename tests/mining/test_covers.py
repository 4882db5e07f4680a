import rowkin


def test_both_covers_cover_and_nets_escape_the_greedy_trap(random):
    sets = [set(random.choice(60, 9).tolist()) for _ in range(40)]
    found = rowkin.set_cover(sets)
    for cover in (found.by_nets, found.greedy):
        assert set().union(*(sets[place] for place in cover)) == set().union(*sets)
    trap = {row: {(row, x) for x in range(1, 128)} for row in "ab"}
    trap |= {k: {(row, x) for row in "ab" for x in range(2**k, 2 ** (k + 1))} for k in range(7)}
    found = rowkin.set_cover(trap)
    assert (len(found.greedy), found.best) == (7, ["a", "b"])
