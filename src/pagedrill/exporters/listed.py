"""The exporters that a site lists. No other exists."""

from pagedrill.exporters.dcgm import DcgmProfile
from pagedrill.exporters.profile import Profile
from pagedrill.inputs.documents import Document
from pagedrill.model.site import Site


def listed_profiles(site: Document[Site]) -> list[Profile]:
    profiles: list[Profile] = []
    for name, settings in site.content.exporters.items():
        if name == "dcgm":
            field_list = site.file(settings.fields, "exporters", name, "fields") if settings.fields else None
            profiles.append(DcgmProfile(settings, field_list))
        else:
            profiles.append(Profile(name, settings))
    return profiles
