from dataclasses import replace

import pytest

import srpr
from srpr.parts.tables import REASONERS
from srpr.settings import Recipe, schema


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"profile": "fast"}, "smoke, quick, cpu, faithful, tuned, paper"),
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
        ({"benchmark": "free"}, "Unknown benchmark 'free'"),
        ({"benchmark": ("between", "between", "between")}, "one task or two, not 3"),
        ({"benchmark": ("between", "sort_of_clevr")}, "must have one shape"),
        ({"benchmark": "soc", "transfer": {"steps": 1}}, "only one stage"),
        ({"transfer": {"heads": 1}}, "transfer setting 'heads'"),
        ({"transfer": {"steps": 0}}, "steps 0"),
        ({"recipe": {"slots": 4}}, "Neither cnn nor predinet has the size `slots`"),
        ({"recipe": {"kernel": 40}}, "kernel of 40 pixels does not fit"),
        ({"pretraining": {"steps": 4}}, "for Slot Attention"),
        ({"truth_values": {"value": 3}}, "option of truth_values 'value'.*values"),
        ({"truth_values": {"values": 0}}, "values 0"),
        ({"extensions": ["nul_slot"]}, "null_slot, bypass"),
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
        {"reasoner": "mha"},
        {"encoder": "gt", "missing": 0.1},
        {"reasoner": "relation_net", "benchmark": "soc"},
        {"reasoner": "relation_net", "benchmark": "soc", "question": "in_g"},
        {"benchmark": ("between_columns", "row_patterns")},
        {"transfer": {"steps": 7}},
        {"recipe": {"positions": False}},
        {"truth_values": True},
        {"truth_values": {"values": 3}},
        {"encoder": "sa"},
        {"encoder": "sa", "pretraining": {"steps": 7}},
    ]
    changes += [{"recipe": {size: 5}} for size in ("heads", "relations", "kernel", "stride", "channels")]
    changes += [{"encoder": "sa", "recipe": {size: 5}} for size in ("slots", "slot_width", "iterations", "kernel")]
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


def test_a_default_that_is_spelled_out_renames_nothing():
    spelled = srpr.Experiment(
        benchmark=("between_columns", "column_patterns"),
        recipe={"heads": 16, "positions": True, "kernel": 12},
        transfer={"steps": 4000},
        truth_values={"values": 4},
    )
    assert spelled.benchmark == "bc_cp" and spelled.digest == srpr.Experiment(truth_values=True).digest


def test_a_switch_says_what_the_model_has():
    best = srpr.Experiment(best=True)
    assert best.spatial_bias and best.truth_values and not best.bypass
    assert best.changed(seed=1).extensions == best.extensions
    assert best.changed(best=False).extensions == ()


def test_a_parts_own_revision_renames_only_its_runs(monkeypatch):
    before = [srpr.Experiment(reasoner=name).digest for name in ("predinet", "mha")]
    monkeypatch.setitem(REASONERS, "mha", replace(REASONERS["mha"], revision=2))
    assert srpr.Experiment(reasoner="predinet").digest == before[0]
    assert srpr.Experiment(reasoner="mha").digest != before[1]
