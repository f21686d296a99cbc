#!/bin/sh
# Installs or upgrades tokenmax for the current user. See docs/install.md, or pass --help.
#
# The braces make the shell read to the last line before it runs anything, so a download
# that was cut off is a syntax error and not half an install.
{
set -eu

usage() {
    cat <<'END'
Install or upgrade tokenmax for the current user.

Usage: sh scripts/install.sh

  TOKENMAX_SOURCE              a folder, wheel or git URL (default: this checkout)
  TOKENMAX_VERSION             the git tag, branch or commit to install
  TOKENMAX_AUTO_INSTALL_ALL=1  then run `tokenmax install all --tune --yes`
END
}

say() { printf '%s\n' "$@"; }
has() { command -v "$1" >/dev/null 2>&1; }
quietly() { "$@" >/dev/null 2>&1; }

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

detect_platform() {
    os=$(uname -s)
    arch=$(uname -m)
    case $os in
        Darwin) os=macOS ;;
        MINGW* | MSYS* | CYGWIN*) fail "This is Windows." "Run scripts/install.ps1 in PowerShell." ;;
    esac
    case $os/$arch in
        Linux/x86_64 | Linux/aarch64 | macOS/x86_64 | macOS/arm64) ;;
        *) say "warning: On $os $arch, some dependencies may need a C or Rust compiler." >&2 ;;
    esac
}

# When piped, $0 is the shell's name, and the current folder says nothing about the source.
find_checkout() {
    case $0 in install.sh | */install.sh) ;; *) return 1 ;; esac
    source=$(dirname -- "$0")/..
    quietly grep '^name = "tokenmax"' "$source/pyproject.toml"
}

# Leaves an absolute path or a URL in $source. Anything else would be looked up by name in a
# package index, where the name belongs to someone else.
resolve_source() {
    source=${TOKENMAX_SOURCE:-}
    [ -n "$source" ] || find_checkout || fail \
        "TOKENMAX_SOURCE is not set, and this script is not in a tokenmax checkout." \
        "curl -fsSL <repo>/scripts/install.sh | TOKENMAX_SOURCE=git+<repo> sh"
    case $source in
        git+*://* | *://*.whl | *://*.tar.gz | *://*.zip) ;;
        *://*) source=git+$source ;;
        git@*:*) source=git+ssh://${source%%:*}/${source#*:} ;;
        \~/*) resolve_path "$HOME/${source#??}" ;;
        *) resolve_path "$source" ;;
    esac
}

resolve_path() {
    if [ -f "$1/pyproject.toml" ]; then
        source=$(CDPATH='' cd -- "$1" && pwd)
    elif [ -f "$1" ]; then
        source=$(CDPATH='' cd -- "$(dirname -- "$1")" && pwd)/${1##*/}
    else
        fail "TOKENMAX_SOURCE is '$1', which is not a checkout, a wheel or a git URL." \
            "Give a path that exists, or git+<repo>. tokenmax is never installed by name."
    fi
}

pin_version() {
    ref=${TOKENMAX_VERSION:-latest}
    [ "$ref" != latest ] || return 0
    if [ -e "$source/.git" ]; then
        source=git+file://$(say "$source" | sed 's/%/%25/g; s/ /%20/g; s/#/%23/g; s/?/%3F/g')
    fi
    case $source in
        git+*://*/*@"$ref" | */tokenmax-"${ref#v}"-*.whl | */tokenmax-"${ref#v}".tar.gz) ;;
        git+*://*/*.git@*) fail "TOKENMAX_SOURCE and TOKENMAX_VERSION name different git refs." \
            "Leave one of them out." ;;
        git+*) source=$source@$ref ;;
        *) fail "TOKENMAX_VERSION is '$ref', but $source is not a git repository." \
            "Unset TOKENMAX_VERSION, or set TOKENMAX_SOURCE=git+<repo>." ;;
    esac
}

is_new_enough() { quietly "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; }

find_python() {
    for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
        if is_new_enough "$name"; then
            python=$(command -v "$name")
            return
        fi
    done
    found=$(python3 --version 2>&1) || found="no python3"
    fail "tokenmax needs Python 3.11 or newer; found $found." \
        "Install a newer Python, or uv, which fetches its own. Then run this again."
}

# An upgrade stays with the installer of the first run, so that there is only ever one copy.
choose_installer() {
    environment=${XDG_DATA_HOME:-$HOME/.local/share}/tokenmax/venv
    installer=venv
    bin=$HOME/.local/bin
    [ ! -e "$environment/bin/tokenmax" ] || return 0
    if pipx_venvs=$(pipx environment --value PIPX_LOCAL_VENVS 2>/dev/null); then
        installer=pipx
        environment=$pipx_venvs/tokenmax
        bin=$(pipx environment --value PIPX_BIN_DIR)
        [ ! -e "$environment/bin/tokenmax" ] || return 0
    fi
    if uv_bin=$(uv --color never tool dir --bin 2>/dev/null); then
        installer=uv
        environment=$(uv --color never tool dir)/tokenmax
        # uv prints ~/.local/share/../bin, which no PATH holds.
        bin=$(say "$uv_bin" | sed 's|/[^/]*/\.\./|/|')
    fi
}

install_with_uv() {
    uv tool install --quiet --compile-bytecode --reinstall --python '>=3.11' "$source"
}

install_with_pipx() {
    find_python
    # In Debian 12's pipx, --force alone keeps the old code if the version number has not changed.
    logged env PIP_FORCE_REINSTALL=1 pipx install --force --python "$python" "$source"
}

install_with_venv() {
    if ! is_new_enough "$environment/bin/python"; then
        find_python
        "$python" -m venv --clear --without-pip "$environment" || return
    fi
    quietly "$environment/bin/python" -m pip --version || add_pip
    # Without --force-reinstall, pip keeps the old code if the version number has not changed.
    PIP_USER=0 "$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
        --force-reinstall "$source" || return
    mkdir -p "$bin" && ln -sf "$environment/bin/tokenmax" "$bin/tokenmax"
}

# Debian and Ubuntu keep ensurepip in a package that only root can install.
add_pip() {
    quietly "$environment/bin/python" -m ensurepip && return
    find_python
    quietly "$python" -m pip --python "$environment/bin/python" install pip && return
    zipapp=$environment/pip.pyz
    has curl && say "This Python has no pip; fetching $PIP_ZIPAPP" &&
        curl -fsSL --max-time 120 -o "$zipapp" "$PIP_ZIPAPP" &&
        quietly "$environment/bin/python" "$zipapp" install pip && return
    rm -rf "$environment"
    fail "$python has neither ensurepip nor pip." \
        "Install uv, pipx or your system's python3-venv package, then run this again."
}

# Shows a command's output only if it fails.
logged() {
    log=$("$@" 2>&1) && return
    say "$log" >&2
    return 1
}

explain_path() {
    first=$(command -v tokenmax) || first=
    [ ! "$first" -ef "$bin/tokenmax" ] || return 0
    if [ -n "$first" ]; then
        say "" "Another tokenmax comes first on your PATH: $first" \
            "If it is tokenmax 0.1.0, from npm, remove it: npm uninstall -g tokenmax"
        case :$PATH: in *:"$bin":*) return ;; esac
    fi
    folder=$(say "${bin#"$HOME"/}" | sed 's/[\\"$`]/\\&/g')
    case $bin in "$HOME"/*) folder=\$HOME/$folder ;; esac
    line="export PATH=\"$folder:\$PATH\""
    case ${SHELL:-}/$os in
        *fish/*) profile=.config/fish/config.fish line="fish_add_path \"$folder\"" ;;
        *zsh/*) profile=.zshrc ;;
        *bash/macOS) profile=.bash_profile ;;
        *bash/*) profile=.bashrc ;;
        *) profile=.profile ;;
    esac
    say "" "$bin is not on your PATH." "Run this line, and add it to ~/$profile:" "  $line"
}

main() {
    case ${1:-} in
        '') ;;
        -h | --help) usage && return ;;
        *) fail "Unknown argument '$1'." "Settings are environment variables; see --help." ;;
    esac
    [ -n "${HOME:-}" ] || fail "HOME is not set." "Set it to your home folder."
    # Keeps a pip.py or venv.py in the current folder from being run.
    export PYTHONSAFEPATH=1

    detect_platform
    resolve_source
    pin_version
    case $source in
        git+*) has git || fail "A git source needs git." "Install git, or use a wheel." ;;
    esac
    choose_installer
    if [ -e "$bin/tokenmax" ] && [ ! "$bin/tokenmax" -ef "$environment/bin/tokenmax" ]; then
        fail "$bin/tokenmax exists, and was not installed by this script. Nothing was changed." \
            "Move it away (for tokenmax 0.1.0: npm uninstall -g tokenmax), then run this again."
    fi

    # A private repository's URL can hold a token.
    shown=$(say "$source" | sed 's|\(https*://\)[^/]*@|\1|')
    say "Installing tokenmax from $shown ($os $arch, $installer)"
    if ! "install_with_$installer" || ! version=$("$bin/tokenmax" --version); then
        fail "Could not install tokenmax." "Fix the cause shown above, then run this again."
    fi
    say "Installed tokenmax $version as $bin/tokenmax"

    code=0
    if [ "${TOKENMAX_AUTO_INSTALL_ALL:-}" = 1 ]; then
        say ""
        "$bin/tokenmax" install all --tune --yes || code=$?
        # `install` has just named the next step.
        [ -n "$(explain_path)" ] || return "$code"
        next="tokenmax audit"
    else
        next="tokenmax install all --tune, then tokenmax audit"
    fi
    explain_path
    say "Next: $next, to see where your money goes."
    return "$code"
}

PIP_ZIPAPP=https://bootstrap.pypa.io/pip/pip.pyz
main "$@" </dev/null
}
