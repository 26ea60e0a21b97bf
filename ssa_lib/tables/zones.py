"""A time zone as text, whichever library it comes from."""

import os
from datetime import timedelta, timezone, tzinfo
from zoneinfo import available_timezones

from dateutil import tz

from ssa_lib.errors import InputError


def zone_name(zone: tzinfo) -> str:
    """A name that `tz_convert` takes for the same zone, on any machine."""
    key = getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo, pytz
    if key:
        return str(key)
    offset = zone.utcoffset(None)  # None unless it is the same all year
    if offset is not None and not offset % timedelta(minutes=1):
        return str(timezone(offset))

    # dateutil knows a zone only by its file, such as .../zoneinfo/Europe/Berlin.
    source = tz.gettz() if isinstance(zone, tz.tzlocal) else zone
    path = getattr(source, "_filename", "")
    for file in (path, os.path.realpath(path)):
        name = file.replace(os.sep, "/").split("zoneinfo/")[-1]
        if name in available_timezones():
            return name
    raise InputError(
        f"The time zone {zone!r} has no name: it must have one to be stored, "
        "so convert the times, as with tz_convert('Europe/Berlin')."
    )
