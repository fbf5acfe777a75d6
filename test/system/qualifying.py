"""What the tests of `rocemu qualify` share."""

from harness import ROOT, fabric

COMPLETE = ROOT / "conf/qualify-fabric.json"


def once(**tests):
    return {"repetitions": 1, "tests": tests}


def run_one(rocemu, name, testbed, *words, status=0, profile=None):
    words = ("--tests", name, "--testbed", testbed, "--profile", profile or once(), *words)
    [test] = rocemu.json("qualify", *words, status=status)["tests"]
    return test


def figures(test, case):
    return {row["figure"]: row["mean"] for row in test["figures"] if row["case"] == case}


def leaf_spine(spines=4, **settings):
    return fabric(topology={"kind": "leaf_spine", "leaves": 2, "spines": spines}, **settings)
