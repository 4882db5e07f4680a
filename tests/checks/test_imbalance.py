def test_a_rare_class_is_noted_with_advice_on_the_threshold(clean, audited):
    rare = clean[~clean["ill"] | (clean.index % 8 == 0)]
    (finding,) = audited(rare)["class_imbalance"]
    assert "threshold='recall=0.8'" in finding.message
