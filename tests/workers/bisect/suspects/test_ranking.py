from workers.bisect.suspects.clues import FailureFacts
from workers.bisect.suspects.ranking import rank
from workers.history.changes import read_changes
from workers.history.repository import GitRepository
from workers.history.scopes import changed_scopes
from workers.model.diagnosis import Location
from workers.model.observation import Frame

CONVERTERS = "python/tvm/converters.py"
COMMITS = {
    "trace file": ("Adjust", {"src/arith/bounds.cc": "int a;\n"}),
    "trace function": ("Adjust", {"src/b.cc": "void SplitLoopNest() {}\n"}),
    "error text": ("Adjust", {"src/c.cc": 'LOG(FATAL) << "the rank must be known for " << x;\n'}),
    "guilty pass": ("Adjust", {"src/hoist_loads.cc": "int d;\n"}),
    "title": ("Allow in-place updates", {"src/e.cc": "int e;\n"}),
    "added test": ("Adjust", {"src/f.cc": "int f;\n", "tests/test_f.py": "R.cumsum(bfloat16)\n"}),
    "operator": ("Adjust", {"src/g.cc": "FloorMod g;\n"}),
    "executed": ("Adjust", {CONVERTERS: ("return 1", "return 3")}),
    "not executed": ("Adjust", {CONVERTERS: ("return 2", "return 4")}),
    "location": ("Adjust", {"src/lower_casts.cc": "int h;\n"}),
    "model": ("Widen the indices of TopK", {"src/i.cc": "int i;\n"}),
    "sweep": ("Reformat", {f"src/{n}/bounds.cc": f"FloorMod name{n};\n" for n in range(40)}),
}
EVIDENCE = {
    "trace file": FailureFacts(trace=(Frame(file="src/sym/bounds.cc", function=""),)),
    "trace function": FailureFacts(trace=(Frame(file="", function="Splitter::SplitLoopNest"),)),
    "error text": FailureFacts(error="the rank must be known for lv3"),
    "guilty pass": FailureFacts(guilty_pass="tirx.HoistLoads"),
    "title": FailureFacts(title="InplaceUpdate corrupts a view"),
    "added test": FailureFacts(program='y = R.cumsum(x, dtype="bfloat16")'),
    "operator": FailureFacts(program="b[i] = a[i % 3]"),
    "location": FailureFacts(locations=(Location(file="src/tir/lower_casts.cc"),)),
    "not executed": FailureFacts(locations=(Location(file=CONVERTERS, function="Padder.pad"),)),
    "model": FailureFacts(operators=("TopK", "Add")),
    "executed": FailureFacts(executed=frozenset({f"{CONVERTERS}:Importer.pool"})),
}


def test_each_kind_of_evidence_alone_finds_its_commit(history):
    methods = "    def pool(self):\n        return 1\n\n"
    methods += "class Padder:\n    def pad(self):\n        return 2\n"
    base = history.commit("Start", {CONVERTERS: f"class Importer:\n{methods}"})
    shas = {name: history.commit(*commit) for name, commit in COMMITS.items()}
    repository = GitRepository(history.folder / ".git")
    changes = read_changes(repository, base, "main")
    scopes = changed_scopes(repository, changes, {CONVERTERS})
    firsts = {
        name: rank(changes, evidence, scopes, fixed=True)[0].change.sha
        for name, evidence in EVIDENCE.items()
    }
    assert firsts == {name: shas[name] for name in EVIDENCE}


def test_where_an_error_is_raised_outweighs_the_pass_that_only_called_it(history):
    base = history.commit("Start", {"src/start.cc": "int a;\n"})
    raiser = history.commit("Adjust", {"src/bounds.cc": "int b;\n"})
    caller = history.commit("Adjust", {"src/lower.cc": "int c;\n"})
    changes = read_changes(GitRepository(history.folder / ".git"), base, "main")

    def first(*files):
        trace = tuple(Frame(file=file, function="") for file in files)
        evidence = FailureFacts(trace=trace, pass_files=("src/lower.cc",))
        return rank(changes, evidence, {}, fixed=False)[0].change.sha

    assert (first("src/bounds.cc"), first("src/bounds.cc", "src/lower.cc")) == (raiser, caller)
