import pytest

import srpr
from srpr.settings import Recipe, schema


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"profile": "fast"}, "smoke, quick, cpu, paper"),
        ({"encoder": "vit"}, "cnn, gt, sa"),
        ({"reasoner": "PrediNet"}, "predinet, slot_predinet, relation_net, mha"),
        ({"benchmark": "cp"}, "bc_cp, bc_rm, rm_rp, soc"),
        ({"sead": 1}, "'sead'.*seed"),
        ({"seed": -1}, "seed -1"),
        ({"seed": "one"}, "seed 'one'"),
        ({"recipe": {"epochs": 3}}, "'epochs'.*steps"),
        ({"recipe": {"steps": 0}}, "steps 0"),
        ({"penalty": "l1"}, "strength above zero"),
        ({"penalty": "l1", "strength": float("nan")}, "strength nan"),
        ({"reasoner": "mha", "attention": "gumbel"}, "not mha"),
        ({"question": "in_g"}, "relation_net"),
    ],
)
def test_a_bad_experiment_is_refused_with_the_choices(fields, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.Experiment(**fields)


def test_curricula_that_start_alike_share_stage_1():
    cp, rm, rp = (srpr.Experiment(benchmark=name) for name in ("bc_cp", "bc_rm", "rm_rp"))
    assert cp.stage1().digest == rm.stage1().digest != rp.stage1().digest
    assert len({cp.digest, rm.digest, rp.digest}) == 3


def test_every_setting_changes_the_hash():
    changes = [
        {},
        {"seed": 1},
        {"encoder": "gt"},
        {"attention": "gumbel"},
        {"recipe": {"steps": 7}},
        {"profile": "smoke"},
    ]
    changes += [{"penalty": "l1", "strength": strength} for strength in (1, 2)]
    assert len({srpr.Experiment(**fields).digest for fields in changes}) == len(changes)


def test_a_revision_renames_only_the_runs_that_use_its_part(monkeypatch):
    before = [srpr.Experiment(encoder=encoder).digest for encoder in ("cnn", "sa")]
    monkeypatch.setitem(schema.REVISIONS, "slot_attention", 99)
    assert srpr.Experiment(encoder="cnn").digest == before[0] and srpr.Experiment(encoder="sa").digest != before[1]


def test_a_new_switch_that_is_off_renames_nothing():
    class Later(schema.Stage1):
        null_slot: bool = False

    settings = srpr.Experiment().stage1()
    assert Later(**dict(settings)).digest == settings.digest != Later(**dict(settings), null_slot=True).digest


def test_settings_are_frozen():
    recipe: Recipe = srpr.Experiment().stage1().recipe
    with pytest.raises(ValueError, match="frozen"):
        recipe.steps = 1
