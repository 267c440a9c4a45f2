"""The exporters that a site lists. No other exists."""

from pagedrill.files.documents import Document
from pagedrill.model.config.site import Site
from pagedrill.model.errors import InputError, did_you_mean
from pagedrill.model.faults.fleet import Fleet
from pagedrill.model.faults.fleet_state import FleetState
from pagedrill.simulation.exporters.captured import CapturedProfile
from pagedrill.simulation.exporters.dcgm import DcgmProfile
from pagedrill.simulation.exporters.profile import Profile


def listed_profiles(site: Document[Site], fleet: Fleet) -> list[Profile]:
    profiles = [_profile(name, site) for name in site.content.exporters]
    for profile in profiles:
        for key in ("collectors", "without"):
            for index, collector in enumerate(getattr(profile.settings, key)):
                if collector not in profile.collectors:
                    cause = f"no collector '{collector}' is simulated{did_you_mean(collector, profile.collectors)}"
                    raise InputError(site.place("exporters", profile.name, key, index), cause)
        if profile.settings.rename:
            _refuse_unknown_renames(profile, site, fleet)
    return profiles


def _refuse_unknown_renames(profile: Profile, site: Document[Site], fleet: Fleet) -> None:
    series = profile.series(profile.instances(fleet)[0], fleet, FleetState(busy=True))
    served = {each.labels["__name__"] for each in series}
    for name in profile.settings.rename.keys() - served:
        cause = f"the {profile.name} exporter has no metric '{name}'{did_you_mean(name, served)}"
        raise InputError(site.place("exporters", profile.name, "rename", name), cause)


def _profile(name: str, site: Document[Site]) -> Profile:
    settings = site.content.exporters[name]
    if settings.capture:
        return CapturedProfile(name, site)
    if name != "dcgm":
        return Profile(name, settings)
    field_list = site.file(settings.fields, "exporters", name, "fields") if settings.fields else None
    return DcgmProfile(settings, field_list, site.content.discovery == "kubernetes")
