def test_constant_columns_and_converted_copies_are_found(clean, audited):
    found = audited(clean.assign(flat=1, inches=clean["height"] / 2.54))
    assert [each.columns for each in found["constant_column"]] == [("flat",)]
    assert {*found["redundant_column"][0].columns} == {"height", "inches"}
