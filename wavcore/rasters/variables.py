"""GDAL's names for one variable of a NetCDF or HDF file, such as NETCDF:"sea.nc":depth."""

import re
from typing import NamedTuple, Self

_NAME = re.compile(
    r'(NETCDF|HDF5|HDF4_\w+:\w+):(?:"([^"]+)"|((?:\w+://)?[^:"]+)):(.+)', re.IGNORECASE | re.DOTALL
)


class Variable(NamedTuple):
    driver: str
    file: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = _NAME.fullmatch(text)
        return cls(found[1].upper(), found[2] or found[3], found[4]) if found else None

    def inside(self, file: str) -> str:
        """GDAL's name for it, with the file spelled so."""
        return f'{self.driver}:"{file}":{self.name}'


def file_of(image: str) -> str:
    """The file that holds an image, which is mostly the image's own name."""
    return variable.file if (variable := Variable.parse(image)) else image
