import rowkin


def test_orbit_features_mark_the_vertices_of_each_image(firm):
    found = rowkin.mine(firm, min_frequency=0.2, max_size=3)
    commonest = max((each for each in found.patterns if each.edges), key=lambda each: each.support)
    assert found.features(1).sum().tolist() == list(commonest.image_sizes)


def test_a_table_with_no_patterns_keeps_its_columns():
    some = rowkin.mine([(1, 2)], min_support=1).table
    none = rowkin.mine([(1, 2)], min_support=3).table
    assert none.empty
    assert list(none) == list(some)
