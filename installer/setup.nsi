; Installs for the present user alone: it writes only to its folder, the Start menu and HKCU.
; Packet work, unsent edits and settings are in %LOCALAPPDATA%\napari-concord, which it never names.
Target amd64-unicode
SetCompressor zlib
!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include "${__FILEDIR__}/about.nsh"
!insertmacro About "Concord installer"

!define CLASSES "Software\Classes"
!define UNINSTALL "Software\Microsoft\Windows\CurrentVersion\Uninstall\Concord"
; By this file, a folder named python is known to be ours to delete.
!define MARK "concord-size.txt"

OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\Concord"
InstallDirRegKey HKCU "${UNINSTALL}" InstallLocation
BrandingText "Concord ${VERSION} (${SIZE})"
AllowSkipFiles off
!ifdef SIGN
  !uninstfinalize '${SIGN} "%1"' = 0
!endif

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_DIRECTORYPAGE_TEXT_TOP "Concord is installed for you alone, and needs no administrator. \
  If it is already there it is upgraded, and your studies and packet work stay as they are. \
  LICENCES.txt in this folder will list the licences of all its parts."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TEXT "Double-click a packet or a study to open it, or start Concord from \
  the Start menu."
!define MUI_FINISHPAGE_RUN "$INSTDIR\Concord.exe"
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Only the program is removed. Your studies, packet work and \
  unsent edits stay."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse CODE WHY
  MessageBox MB_ICONSTOP "${WHY}" /SD IDOK
  SetErrorLevel ${CODE}
  Quit
!macroend

; A program that is running cannot be opened for writing.
!macro WaitUntilClosed FILE
  ${DoWhile} ${FileExists} "${FILE}"
    ClearErrors
    FileOpen $0 "${FILE}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION \
      "Concord is running. Close it, and press Retry." /SD IDCANCEL IDRETRY`
      SetErrorLevel 3
      Quit
    ${EndIf}
  ${Loop}
!macroend

; By name, since someone may have saved a study beside them.
!macro RemoveProgram
  ${If} ${FileExists} "$INSTDIR\${MARK}"
    !insertmacro WaitUntilClosed "$INSTDIR\python\pythonw.exe"
    !insertmacro WaitUntilClosed "$INSTDIR\python\python.exe"
    RMDir /r "$INSTDIR\python"
    RMDir /r "$INSTDIR\licences"
    Delete "$INSTDIR\bin\concord.exe"
    RMDir "$INSTDIR\bin"
    Delete "$INSTDIR\Concord.exe"
    Delete "$INSTDIR\LICENCES.txt"
  ${EndIf}
!macroend

!macro Associate SUFFIX KIND TITLE
  WriteRegStr HKCU "${CLASSES}\${SUFFIX}" "" "${KIND}"
  WriteRegStr HKCU "${CLASSES}\${KIND}" "" "${TITLE}"
  WriteRegStr HKCU "${CLASSES}\${KIND}\DefaultIcon" "" '"$INSTDIR\Concord.exe",0'
  WriteRegStr HKCU "${CLASSES}\${KIND}\shell\open\command" "" '"$INSTDIR\Concord.exe" "%1"'
!macroend

!macro Dissociate SUFFIX KIND
  ReadRegStr $0 HKCU "${CLASSES}\${SUFFIX}" ""
  ${If} $0 == "${KIND}"
    DeleteRegKey HKCU "${CLASSES}\${SUFFIX}"
  ${EndIf}
  DeleteRegKey HKCU "${CLASSES}\${KIND}"
!macroend

!macro TellExplorer
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)" ; SHCNE_ASSOCCHANGED
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
    !insertmacro Refuse 6 "Concord needs Windows 10 or later."
  ${EndIf}
FunctionEnd

Section
  StrLen $0 $INSTDIR
  ${If} $0 > ${LONGEST_FOLDER}
    !insertmacro Refuse 4 "Choose a folder whose path has at most ${LONGEST_FOLDER} characters."
  ${EndIf}
  ${IfNot} ${FileExists} "$INSTDIR\${MARK}"
    ${If} ${FileExists} "$INSTDIR\python"
    ${OrIf} ${FileExists} "$INSTDIR\licences"
      !insertmacro Refuse 5 "$INSTDIR holds another program. Choose a new folder."
    ${EndIf}
  ${EndIf}
  !insertmacro RemoveProgram

  SetOutPath $INSTDIR
  File "${TREE}/${MARK}" ; first, so that an install that was cut short can be run again
  SetDetailsPrint textonly
  File /r "${TREE}/*"
  WriteUninstaller "$INSTDIR\Uninstall.exe"

  CreateShortcut "$SMPROGRAMS\Concord.lnk" "$INSTDIR\Concord.exe" "" "$INSTDIR\Concord.exe" 0
  SetOutPath "$INSTDIR\bin"
  CreateShortcut "$SMPROGRAMS\Concord doctor.lnk" "$SYSDIR\cmd.exe" "/k .\concord.exe doctor" \
    "$INSTDIR\Concord.exe" 0
  SetOutPath $INSTDIR
  !insertmacro Associate .concord Concord.Study "Concord study"
  !insertmacro Associate .concord-packet Concord.Packet "Concord packet"
  !insertmacro TellExplorer

  WriteRegStr HKCU "${UNINSTALL}" DisplayName "Concord"
  WriteRegStr HKCU "${UNINSTALL}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL}" DisplayIcon "$INSTDIR\Concord.exe"
  WriteRegStr HKCU "${UNINSTALL}" InstallLocation $INSTDIR
  WriteRegStr HKCU "${UNINSTALL}" UninstallString '"$INSTDIR\Uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL}" QuietUninstallString '"$INSTDIR\Uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL}" EstimatedSize ${SIZE_KB}
  WriteRegDWORD HKCU "${UNINSTALL}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL}" NoRepair 1
SectionEnd

Section Uninstall
  SetDetailsPrint textonly
  !insertmacro RemoveProgram
  ${IfNot} ${FileExists} "$INSTDIR\python"
    Delete "$INSTDIR\${MARK}"
  ${EndIf}
  Delete "$INSTDIR\Uninstall.exe"
  RMDir $INSTDIR

  ; The entries may by now belong to a copy that was installed in another folder.
  ReadRegStr $0 HKCU "${UNINSTALL}" InstallLocation
  ${If} $0 == $INSTDIR
    Delete "$SMPROGRAMS\Concord.lnk"
    Delete "$SMPROGRAMS\Concord doctor.lnk"
    !insertmacro Dissociate .concord Concord.Study
    !insertmacro Dissociate .concord-packet Concord.Packet
    !insertmacro TellExplorer
    DeleteRegKey HKCU "${UNINSTALL}"
  ${EndIf}
SectionEnd
