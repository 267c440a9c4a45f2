"""The map marks each place at which a check did not pass, on a fleet of any size."""

from dataclasses import replace
from xml.etree import ElementTree

from swept_runs import HALF_BLIND, detail, gpus, page_of, paged, run_of

from pagedrill.model.run.results import Code
from pagedrill.model.run.trial import Coverage, PlaceClass
from pagedrill.report.acceptance.fleet_map import MOST_COLUMNS, fleet_map


def blind(*uncovered, covered=()):
    return paged(None, None, 0, Code.DROPPED, Coverage([*covered, *uncovered], uncovered))


def drawn(run):
    return {
        ",".join(band.names): [(patch.start, patch.width, patch.state) for patch in band.patches]
        for band in fleet_map(run).bands
    }


def test_blind_gpus_get_a_band_that_names_their_clause():
    run = run_of(paged(None, None, 0, Code.NEVER_TRUE, HALF_BLIND), detail(Code.NEVER_TRUE, coverage=HALF_BLIND))
    fleet = fleet_map(run)

    assert drawn(run) == {"0,1,2,3": [(0, 4, "covered")], "4,5,6,7": [(0, 4, "blind")]}
    assert [band.clauses for band in fleet.bands] == [[], ["2.1"]]
    assert [(mark.letter, mark.who) for mark in fleet.marks] == [("A", HALF_BLIND.who_is_uncovered)]


def test_each_state_is_told_apart_and_the_worst_is_drawn():
    first, second, third, fourth = (gpus([0], [(node, node)]) for node in range(1, 5))
    classes = [first, second, third, fourth]
    run = run_of(
        detail(Code.UNSUPPORTED, coverage=Coverage(classes, classes[:3])),
        detail(Code.UNNAMED, coverage=Coverage(classes, classes[:2])),
        blind(first, covered=classes[1:]),
        nodes=5,
    )
    patches = fleet_map(run).bands[0].patches

    assert [patch.state for patch in patches] == ["blind", "flawed", "unshown", "covered", "untried"]
    assert [patch.letters for patch in patches] == [("A", "B", "C"), ("B", "C"), ("C",), (), ()]


def test_a_fleet_of_one_node_and_what_serves_the_whole_cluster(tmp_path):
    sick, sound = PlaceClass("ost", (), ("a",)), PlaceClass("ost", (), ("b",))
    run = run_of(paged(coverage=Coverage([gpus([0], [(1, 1)])])), blind(sick, covered=[sound]), nodes=1)

    assert drawn(run) == {"0": [(0, 1, "covered")], "a": [(0, 1, "blind")], "": [(0, 1, "covered")]}
    assert fleet_map(run).ends == ["node-1"] and page_of(run, tmp_path).part("map") is not None


def test_one_blind_gpu_of_the_largest_fleet_still_shows():
    others = [gpus(range(16), [(1, 4095)]), gpus(range(15), [(4096, 4096)])]
    run = run_of(blind(gpus([15], [(4096, 4096)]), covered=others), nodes=4096)

    assert drawn(run)["15"] == [(0, MOST_COLUMNS - 1, "covered"), (MOST_COLUMNS - 1, 1, "blind")]


def test_the_most_scattered_map_stays_small(tmp_path):
    def stripes(gpu, offset):
        return gpus([gpu], [(node, node) for node in range(1, 4097) if (node - 1) // 64 % 2 == (gpu + offset) % 2])

    check = blind(*(stripes(gpu, 0) for gpu in range(16)), covered=[stripes(gpu, 1) for gpu in range(16)])
    page = page_of(run_of(check, nodes=4096), tmp_path)

    assert len(ElementTree.tostring(page.part("map"))) < 150_000


def test_a_failure_with_no_place_is_not_hidden_by_a_green_map():
    assert fleet_map(run_of(paged(), replace(detail(Code.UNNAMED), coverage=None))).unplaced == ["2.1"]
    assert fleet_map(run_of(blind(gpus()))).unplaced == []


def test_stale_telemetry_is_not_put_down_to_the_place_of_the_fault():
    fleet = fleet_map(run_of(paged(), replace(detail(Code.STALE), clause="freshness", fault="", obligation=None)))

    assert (fleet.marks, fleet.states) == ([], ["covered"])


def test_the_names_of_hosts_and_parts_stay_text(tmp_path):
    markup = '"></svg><script>x</script>'
    page = page_of(run_of(blind(gpus([markup], [(1, 2)], markup), covered=[gpus([0])])), tmp_path)

    assert markup in page.text("map") and page.root.find(".//script") is None
