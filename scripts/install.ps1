# Installs or upgrades tokenmax for the current user. For Windows PowerShell 5.1 and PowerShell 7.
#
#   $env:TOKENMAX_SOURCE                a folder, wheel or git URL (default: this checkout)
#   $env:TOKENMAX_VERSION               the git tag, branch or commit to install
#   $env:TOKENMAX_AUTO_INSTALL_ALL = 1  then run `tokenmax install all --tune --yes`
#
# One script block: a download that was cut off is a syntax error and not half an install,
# and `irm | iex` leaves no names behind in the session.
& {
    # Empty under `iex`, where $PSCommandPath can be that of a calling script.
    $scriptPath = {}.File
    # Programs are judged by exit code. With 'Stop', PowerShell 5.1 fails on any line of stderr.
    $ErrorActionPreference = 'Continue'
    $onWindows = [Environment]::OSVersion.Platform -eq 'Win32NT'
    $scripts, $exe = if ($onWindows) { 'Scripts', '.exe' } else { 'bin', '' }

    function Stop-Install([string] $Message, [string] $Hint) {
        throw "$Message`nhint: $Hint"
    }

    function Find-Program([string] $Name) {
        (Get-Command $Name -CommandType Application -ErrorAction Ignore | Select-Object -First 1).Path
    }

    # What a program prints, or nothing if it is missing or fails.
    function Read-Program([string] $Program, [string[]] $Words) {
        try { $answer = & $Program @Words 2>$null } catch { return }
        if ($LASTEXITCODE -eq 0) { $answer }
    }

    # Shows a program's output only if it fails.
    function Invoke-Step([string] $Program, [string[]] $Words) {
        $log = & $Program @Words 2>&1
        if ($LASTEXITCODE -eq 0) { return }
        $log | ForEach-Object { [Console]::Error.WriteLine("$_") }
        Stop-Install 'Could not install tokenmax.' 'Fix the cause shown above, then run this again.'
    }

    function Get-Platform {
        if (-not $onWindows) { return "$(uname -s) $(uname -m)" }
        # A 32-bit PowerShell reports the machine's architecture in the first of these.
        $arch = @($env:PROCESSOR_ARCHITEW6432, $env:PROCESSOR_ARCHITECTURE | Where-Object { $_ })[0]
        if ($arch -notin 'AMD64', 'ARM64') {
            Write-Warning "On Windows $arch, some dependencies may need a C or Rust compiler."
        }
        "Windows $arch"
    }

    function Find-Checkout {
        if ($scriptPath) {
            $root = Split-Path (Split-Path $scriptPath)
            $project = Get-Content -LiteralPath "$root/pyproject.toml" -ErrorAction Ignore
            if ($project -contains 'name = "tokenmax"') { return $root }
        }
        Stop-Install 'TOKENMAX_SOURCE is not set, and this script is not in a tokenmax checkout.' `
            '$env:TOKENMAX_SOURCE = ''git+<repo>''; irm <repo>/scripts/install.ps1 | iex'
    }

    # An absolute path or a URL. Anything else would be looked up by name in a package index,
    # where the name belongs to someone else.
    function Resolve-Source([string] $Source) {
        if ($Source -match '^git\+.+://|://.+\.(whl|tar\.gz|zip)$') { return $Source }
        if ($Source -match '://') { return "git+$Source" }
        if ($Source -match '^(git@[^:]+):(.+)') { return "git+ssh://$($Matches[1])/$($Matches[2])" }
        if ((Test-File $Source) -or (Test-File "$Source/pyproject.toml")) {
            return (Get-Item -Force -LiteralPath $Source).FullName
        }
        Stop-Install "TOKENMAX_SOURCE is '$Source', which is not a checkout, a wheel or a git URL." `
            'Give a path that exists, or git+<repo>. tokenmax is never installed by name.'
    }

    function Test-File([string] $Path) { Test-Path -LiteralPath $Path -PathType Leaf }

    function Add-Version([string] $Source, [string] $Ref) {
        if ($Ref -in '', 'latest') { return $Source }
        if ($Source -notmatch '://' -and (Test-Path -LiteralPath "$Source/.git")) {
            $Source = 'git+' + [Uri]::new($Source).AbsoluteUri
        }
        $number = [regex]::Escape($Ref.TrimStart('v'))
        if ($Source.EndsWith("@$Ref") -or $Source -match "tokenmax-$number(-.+\.whl|\.tar\.gz)$") {
            return $Source
        }
        if ($Source -like 'git+*.git@*') {
            Stop-Install 'TOKENMAX_SOURCE and TOKENMAX_VERSION name different git refs.' `
                'Leave one of them out.'
        }
        if ($Source -like 'git+*') { return "$Source@$Ref" }
        Stop-Install "TOKENMAX_VERSION is '$Ref', but $Source is not a git repository." `
            'Unset TOKENMAX_VERSION, or set TOKENMAX_SOURCE to git+<repo>.'
    }

    # Running it also rules out the python.exe that only opens the Microsoft Store.
    function Test-Python([string] $Program) {
        (Read-Program $Program '-c', 'import sys; print(sys.version_info >= (3, 11))') -eq 'True'
    }

    function Find-Python {
        foreach ($name in @('python', 'python3', 'py') + (15..11 | ForEach-Object { "python3.$_" })) {
            if (Test-Python $name) { return Find-Program $name }
        }
        Stop-Install 'tokenmax needs Python 3.11 or newer, and none is on PATH.' `
            'Install a newer Python, or uv, which fetches its own. Then run this again.'
    }

    function New-Installer([string] $Name, [string] $Environment, [string] $Bin) {
        $Bin = [IO.Path]::GetFullPath($Bin)
        @{
            Name = $Name; Environment = $Environment; Bin = $Bin
            Launcher = [IO.Path]::Combine($Environment, $scripts, "tokenmax$exe")
            Command = [IO.Path]::Combine($Bin, "tokenmax$exe")
        }
    }

    # An upgrade stays with the installer of the first run, so that there is only ever one copy.
    function Select-Installer {
        $data = if ($onWindows) { $env:LOCALAPPDATA } else { $env:XDG_DATA_HOME }
        if (-not $data) { $data = "$HOME/.local/share" }
        $choices = @(
            if ($bin = Read-Program uv '--color', 'never', 'tool', 'dir', '--bin') {
                New-Installer uv "$(uv --color never tool dir)/tokenmax" $bin
            }
            if ($venvs = Read-Program pipx 'environment', '--value', 'PIPX_LOCAL_VENVS') {
                New-Installer pipx "$venvs/tokenmax" (pipx environment --value PIPX_BIN_DIR)
            }
            New-Installer venv "$data/tokenmax/venv" "$HOME/.local/bin"
        )
        (@($choices | Where-Object { Test-File $_.Launcher }) + $choices)[0]
    }

    # By content, because on Windows the command is a copy of the launcher and not a link.
    function Test-SameFile([string] $One, [string] $Other) {
        $hashes = @(Get-FileHash -LiteralPath $One, $Other -ErrorAction Ignore)
        $hashes.Count -eq 2 -and $hashes[0].Hash -eq $hashes[1].Hash
    }

    function Install-WithPipx([string] $Source) {
        # In older pipx, --force alone keeps the old code if the version number has not changed.
        $earlier, $env:PIP_FORCE_REINSTALL = $env:PIP_FORCE_REINSTALL, 1
        try {
            Invoke-Step pipx 'install', '--force', '--python', (Find-Python), $Source
        } finally {
            $env:PIP_FORCE_REINSTALL = $earlier
        }
    }

    function Install-WithVenv([hashtable] $Installer, [string] $Source) {
        $python = [IO.Path]::Combine($Installer.Environment, $scripts, "python$exe")
        if (-not ((Test-Python $python) -and (Read-Program $python '-Im', 'pip', '--version'))) {
            Invoke-Step (Find-Python) '-Im', 'venv', '--clear', $Installer.Environment
        }
        # Without --force-reinstall, pip keeps the old code if the version number has not changed.
        Invoke-Step $python '-Im', 'pip', 'install', '--quiet', '--no-user', '--force-reinstall', $Source
        $null = [IO.Directory]::CreateDirectory($Installer.Bin)
        [IO.File]::Delete($Installer.Command)
        if ($onWindows) {
            # A link would need administrator rights. The launcher holds its Python's full path.
            [IO.File]::Copy($Installer.Launcher, $Installer.Command)
        } else {
            Invoke-Step ln '-s', $Installer.Launcher, $Installer.Command
        }
    }

    function Show-PathAdvice([hashtable] $Installer) {
        $separator = [IO.Path]::PathSeparator
        $first = Find-Program tokenmax
        if ($first -and (Test-SameFile $first $Installer.Command)) { return }
        if ($first) {
            '', "Another tokenmax comes first on your PATH: $first"
            'If it is tokenmax 0.1.0, from npm, remove it: npm uninstall -g tokenmax'
        }
        if ($env:PATH.Split($separator) -contains $Installer.Bin) { return }
        $entry = "'$($Installer.Bin.Replace("'", "''"))$separator'"
        '', "$($Installer.Bin) is not on your PATH."
        if ($onWindows) {
            'Run these lines, for this window and for new ones:'
            "  `$env:PATH = $entry + `$env:PATH"
            "  [Environment]::SetEnvironmentVariable('Path', $entry + [Environment]::GetEnvironmentVariable('Path', 'User'), 'User')"
        } else {
            'Run this line, and add it to $PROFILE:'
            "  `$env:PATH = $entry + `$env:PATH"
        }
    }

    function Install-Tokenmax {
        $source = if ($env:TOKENMAX_SOURCE) { $env:TOKENMAX_SOURCE } else { Find-Checkout }
        $source = Add-Version (Resolve-Source $source) $env:TOKENMAX_VERSION
        if ($source -like 'git+*' -and -not (Find-Program git)) {
            Stop-Install 'A git source needs git.' 'Install git, or use a wheel.'
        }
        $installer = Select-Installer
        $command = $installer.Command
        if ([IO.File]::Exists($command) -and -not (Test-SameFile $command $installer.Launcher)) {
            Stop-Install "$command exists, and was not installed by this script. Nothing was changed." `
                'Move it away (for tokenmax 0.1.0: npm uninstall -g tokenmax), then run this again.'
        }

        # A private repository's URL can hold a token.
        $shown = $source -replace '(https?://)[^/]*@', '$1'
        "Installing tokenmax from $shown ($(Get-Platform), $($installer.Name))"
        switch ($installer.Name) {
            uv { Invoke-Step uv 'tool', 'install', '--compile-bytecode', '--reinstall', '--python', '>=3.11', $source }
            pipx { Install-WithPipx $source }
            venv { Install-WithVenv $installer $source }
        }
        Invoke-Step $command '--version'
        "Installed tokenmax $(& $command --version) as $command"

        $configured = $true
        $next = 'tokenmax install all --tune, then tokenmax audit'
        if ($env:TOKENMAX_AUTO_INSTALL_ALL -eq '1') {
            ''
            & $command install all --tune --yes
            $configured = $LASTEXITCODE -eq 0
            $next = 'tokenmax audit'
        }
        $advice = Show-PathAdvice $installer
        $advice
        # Otherwise `install` has just named the next step.
        if ($advice -or $next -ne 'tokenmax audit') { "Next: $next, to see where your money goes." }
        if (-not $configured) {
            Stop-Install 'tokenmax is installed, but the agents are not configured.' `
                'Fix the cause shown above, then run: tokenmax install all --tune'
        }
    }

    try {
        Install-Tokenmax
    } catch {
        # Under `iex`, exit would close the user's window.
        if (-not $scriptPath) { throw $_.Exception.Message }
        [Console]::Error.WriteLine("error: $($_.Exception.Message)")
        exit 1
    }
}
