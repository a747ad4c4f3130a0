__version__ = "0.1.0"

#: Raised whenever a kernel, a page or a server would misread what another version sends.
WIRE_VERSION = 2
