"""Find usable binaries, or fetch them: a setting, PATH, the cache, Debian's packages, the upstream archive."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pagedrill.binaries import debian, upstream
from pagedrill.binaries.cache import Programs, cache_folder, cached_versions, fetch_beside_others, fetch_into_cache
from pagedrill.binaries.programs import OLDEST, PROJECTS, SETTING, Choice, Toolset, Unusable, choices, inspect
from pagedrill.model.config.versions import TITLES, Version, distance, dotted, numbers
from pagedrill.model.errors import DrillError

log = logging.getLogger(__name__)

Say = Callable[[str], None]
Source = Callable[[], Programs]
WillDo = Callable[[Version], bool]
Offer = tuple[Version, str, Source]  # the version to expect, and what messages call the source


def setting(program: str) -> str:
    return f"PAGEDRILL_{program.upper()}"


def locate_tools(
    say: Say | None, stated: Mapping[str, str] | None = None, chosen: str = "", fetch_nearer: bool = False
) -> Toolset:
    """The nearest to the versions that the site has `stated`, unless others are `chosen`, here or by a setting.

    With none stated, the newest. With nobody to tell, nothing is fetched. A nearer copy of a stated version is
    fetched only if asked to `fetch_nearer`.
    """
    programs: Programs = {}
    choice = choices(chosen)
    with debian.Archive() as archive:
        for project in PROJECTS:
            vendors = numbers((stated or {}).get(project, ""))
            search = _Search(project, say, archive)
            chosen_by = next(filter(os.environ.get, map(setting, PROJECTS[project])), "")
            if chosen_by:
                found = _from_settings(project, choice.get(project))
            elif project in choice:
                found, chosen_by = search.exactly(choice[project]), SETTING
            else:
                found = search.nearest(vendors, fetch_nearer) if vendors else search.newest(fetch_nearer)
            programs |= {name: replace(each, vendors=vendors, chosen_by=chosen_by) for name, each in found.items()}
    log.info("using %s", ", ".join(f"{each.path} {dotted(each.version)}" for each in programs.values()))
    return Toolset(**programs)


class _Search:
    def __init__(self, project: str, say: Say | None, archive: debian.Archive) -> None:
        self._project = project
        self._say = say
        self._archive = archive
        self._failures: list[str] = []
        self._is_upstream_away = False
        self._usual: dict[str, Source] = {
            "PATH": partial(_from_path, project),
            "the cache": partial(_from_folder, project, cache_folder() / project),
        }

    def newest(self, try_again: bool) -> Programs:
        """A machine that could not fetch the newest tested version is not made to wait for it in every run."""
        tested, tried = choices("newest")[self._project].version, cache_folder() / f"{self._project}.tried"
        usual = (self._try(name, source) for name, source in self._usual.items())
        cached = next(filter(None, (self._try(name, source) for _, name, source in self._cached())), None)
        best = max(filter(None, (*usual, cached)), key=lambda found: found[self._project].version, default=None)
        if best and (best[self._project].version >= tested or (tried.exists() and not try_again)):
            return best
        if self._say:
            best = self._best(self._fetchable(tested, self._say), tested, lambda version: True, best)
            with suppress(OSError):
                tried.touch()
        self._failures.clear()
        return best or self._any()

    def _any(self) -> Programs:
        project, sources = self._project, dict(self._usual)
        if self._say:
            sources["Debian's packages"] = partial(_fetch, project, partial(self._archive.unpack, ""), self._say)
            sources["the upstream release"] = partial(_fetch, project, upstream.unpack, self._say)
        sources |= {name: source for _, name, source in self._cached()}
        for name, source in sources.items():
            if programs := self._try(name, source):
                return programs
        raise self._nothing(f"usable {project}", ())

    def nearest(self, vendors: Version, fetch_nearer: bool) -> Programs:
        wanted = max(vendors, OLDEST[self._project])
        best = self._installed(wanted, lambda version: True)
        if self._say and (fetch_nearer or not best):
            self._failures.clear()
            best = self._best(self._fetchable(wanted, self._say), wanted, lambda version: True, best)
            for failure in self._failures:
                self._say(f"passed over {failure}")
        self._failures.clear()
        return best or self._any()

    def exactly(self, choice: Choice) -> Programs:
        wanted = choice.version
        best = self._installed(wanted, choice.is_met_by)
        if self._say and not best:
            best = self._best(self._fetchable(wanted, self._say), wanted, choice.is_met_by, None)
        if not best:
            raise self._nothing(f"{self._project} {dotted(wanted)}", wanted)
        return best

    def _installed(self, wanted: Version, will_do: WillDo) -> Programs | None:
        """Nothing tells the version of the usual copies beforehand, so each is hoped to be the very one."""
        usual = [((*wanted, 0)[:3], name, source) for name, source in self._usual.items()]
        return self._best([*usual, *self._cached()], wanted, will_do, None)

    def _best(self, offers: list[Offer], wanted: Version, will_do: WillDo, best: Programs | None) -> Programs | None:
        """Each offer is taken up only if it promises to be nearer than the best so far."""

        def is_better(version: Version) -> bool:
            return not best or distance(wanted, version) < distance(wanted, best[self._project].version)

        for expected, name, source in sorted(offers, key=lambda offer: distance(wanted, offer[0])):
            if will_do(expected) and is_better(expected) and (programs := self._try(name, source)):
                version = programs[self._project].version
                if not will_do(version):
                    self._failures.append(f"{name}: it is version {dotted(version)}")
                elif is_better(version):
                    best = programs
        return best

    def _cached(self) -> Iterator[Offer]:
        for version, folder in cached_versions(self._project).items():
            yield version, f"the cached {dotted(version)}", partial(_from_folder, self._project, folder)

    def _fetchable(self, wanted: Version, say: Say) -> list[Offer]:
        project = self._project

        def offer(version: Version, name: str, fill: Callable[[Path], None]) -> Offer:
            return version, name, partial(fetch_beside_others, project, version, fill, partial(_from_folder, project))

        suites = [
            offer(versions[project], f"Debian {suite}", partial(self._archive.unpack, suite, project, say=say))
            for suite, versions in debian.SUITES.items()
        ]
        return suites + [
            offer(version, f"the upstream release {dotted(version)}", partial(self._unpack_release, version, say))
            for version in upstream.releases_for(wanted)
        ]

    def _unpack_release(self, version: Version, say: Say, into: Path) -> None:
        if self._is_upstream_away:
            raise Unusable("the server did not answer before")
        try:
            upstream.unpack(self._project, into, say, dotted(version))
        except upstream.Unreachable:
            self._is_upstream_away = True
            raise

    def _try(self, name: str, source: Source) -> Programs | None:
        try:
            return source()
        except (Unusable, OSError) as error:
            self._failures.append(f"{name}: {error}")
            return None

    def _nothing(self, what: str, wanted: Version) -> DrillError:
        failures = "".join(f"\n  {failure}" for failure in self._failures)
        if not self._say:
            command = f"pagedrill setup --versions {dotted(wanted)}" if wanted else "pagedrill setup"
            return DrillError(f"no {what} was found:{failures}\nRun `{command}` to fetch it.")
        programs = PROJECTS[self._project]
        versions = dotted(wanted) or f"{dotted(OLDEST[self._project])} or newer"
        archive = upstream.archive_name(self._project, dotted(upstream.releases_for(wanted)[0]) if wanted else "")
        return DrillError(
            f"no {what} was found or could be fetched:{failures}\nInstall {' and '.join(programs)} {versions}: unpack "
            f"{archive} from https://prometheus.io/download/ and put its folder on PATH, "
            f"or set {' and '.join(map(setting, programs))}."
        )


def _from_settings(project: str, choice: Choice | None) -> Programs:
    """An explicit choice is never passed over in favour of another copy."""
    chosen = {name: Path(path) for name in PROJECTS[project] if (path := os.environ.get(setting(name)))}
    folder = next(iter(chosen.values())).parent
    programs = {}
    for name in PROJECTS[project]:
        try:
            programs[name] = program = inspect(name, chosen.get(name, folder / name).resolve())
        except Unusable as error:
            raise DrillError(f"{setting(name)}: {error}") from None
        if choice and not choice.is_met_by(program.version):
            raise DrillError(
                f"{setting(name)}: {program.path} is version {dotted(program.version)}, but "
                f"{TITLES[project]} {dotted(choice.version)} was chosen; leave out one or the other"
            )
    return programs


def _from_path(project: str) -> Programs:
    programs = {}
    for name in PROJECTS[project]:
        found = shutil.which(name) or shutil.which(f"prometheus-{name}")
        if not found:
            raise Unusable(f"{name} is not there")
        programs[name] = inspect(name, Path(found).resolve())
    if len({program.version[:2] for program in programs.values()}) > 1:
        raise Unusable(f"{' and '.join(programs)} are of different versions")
    return programs


def _from_folder(project: str, folder: Path) -> Programs:
    if not folder.is_dir():
        raise Unusable(f"{folder} does not exist")
    return {name: inspect(name, folder / name) for name in PROJECTS[project]}


def _fetch(project: str, unpack: Callable[[str, Path, Say], None], say: Say) -> Programs:
    return fetch_into_cache(project, lambda folder: unpack(project, folder, say), partial(_from_folder, project))
