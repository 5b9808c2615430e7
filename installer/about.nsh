; What the installer and the launcher both tell Windows about themselves.
!macro About DESCRIPTION
  Name "Concord"
  RequestExecutionLevel user
  ManifestDPIAware true
  !searchparse /noerrors "${VERSION}" "" MAJOR "." MINOR "."
  VIProductVersion "${MAJOR}.${MINOR}.0.0"
  VIAddVersionKey ProductName "Concord"
  VIAddVersionKey ProductVersion "${VERSION}"
  VIAddVersionKey FileVersion "${VERSION}"
  VIAddVersionKey FileDescription "${DESCRIPTION}"
  VIAddVersionKey LegalCopyright "BSD-3-Clause"
!macroend
