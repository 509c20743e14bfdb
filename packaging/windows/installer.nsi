; makensis -DVERSION=... -DFILES=FOLDER -DOUT=FILE installer.nsi
Unicode true
Target amd64-unicode
Name "natron ${VERSION}"
OutFile "${OUT}"
InstallDir "$PROGRAMFILES64\natron"
RequestExecutionLevel admin
AllowSkipFiles off
Page instfiles
UninstPage uninstConfirm
UninstPage instfiles

!define LISTED "SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall\natron"

!macro Setup step
    nsExec::ExecToLog '"$INSTDIR\${VERSION}\python.exe" -I -m natron.fleet.minion.windows.setup ${step} "$INSTDIR\bin"'
    Pop $0
    StrCmp $0 0 +3
    SetErrorLevel 2
    Abort "natron could not ${step} its service."
!macroend

Section
    ; Each version has a folder of its own, so a running minion can install its successor.
    SetOutPath "$INSTDIR\${VERSION}"
    SetOverwrite ifdiff
    File /r "${FILES}/*"
    SetOutPath "$INSTDIR\bin"
    FileOpen $0 natron.cmd w
    FileWrite $0 '@"%~dp0..\${VERSION}\python.exe" -I -m natron %*$\r$\n'
    FileClose $0
    !insertmacro Setup install
    WriteUninstaller "$INSTDIR\uninstall.exe"
    WriteRegStr HKLM "${LISTED}" DisplayName natron
    WriteRegStr HKLM "${LISTED}" DisplayVersion "${VERSION}"
    WriteRegStr HKLM "${LISTED}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKLM "${LISTED}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
SectionEnd

Section Uninstall
    !insertmacro Setup remove
    ; /D= may have named a folder that holds more than natron.
    FindFirst $0 $1 "$INSTDIR\*"
    next:
        StrCmp $1 "" done
        IfFileExists "$INSTDIR\$1\natron-runtime" 0 +2
        RMDir /r /REBOOTOK "$INSTDIR\$1"
        FindNext $0 $1
        Goto next
    done:
    FindClose $0
    Delete "$INSTDIR\bin\natron.cmd"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR\bin"
    RMDir "$INSTDIR"
    DeleteRegKey HKLM "${LISTED}"
SectionEnd
