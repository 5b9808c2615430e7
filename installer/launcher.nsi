; Concord.exe: starts the window with no console, from wherever the folder has been put.
Target amd64-unicode
!include FileFunc.nsh
!include LogicLib.nsh
!include "${__FILEDIR__}/about.nsh"
!insertmacro About "Concord"

OutFile "${OUT}"
Icon "${ICON}"
SilentInstall silent

Section
  ${GetParameters} $0
  ${If} $0 == ""
    ; File dialogs start in the working folder, and a study does not belong in the program's.
    SetOutPath $DOCUMENTS
  ${EndIf}
  ClearErrors
  Exec '"$EXEDIR\python\pythonw.exe" -I -m napari_concord.cli._desktop $0'
  ${If} ${Errors}
    MessageBox MB_ICONSTOP "Concord cannot start $EXEDIR\python\pythonw.exe.$\n$\nIf you have the \
      ZIP, extract all of it first. Otherwise install Concord again, or ask your IT department to \
      allow the programs in that folder."
    SetErrorLevel 1
  ${EndIf}
SectionEnd
