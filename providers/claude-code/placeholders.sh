# Claude Code runs this before each command, in bash or zsh, inside its sandbox. That sandbox mounts /dev/null on protected
# names that do not exist, such as .mcp.json, and `git add -A` fails on those. So git is told to ignore exactly these mounts.
if [ -f "${SUBAGENT_BRIDGE_USER_ENV_FILE-}" ]; then . "$SUBAGENT_BRIDGE_USER_ENV_FILE"; fi

if subagent_bridge_excludes=$(
  exec 2>/dev/null
  root=$(command git rev-parse --show-toplevel || pwd -P)
  # The mount table writes a space as \040. Each pattern is anchored, and its wildcards are escaped.
  placeholders=$(
    command awk '$4 == "/null" {gsub(/\\/, "\\0", $5); print $5}' /proc/self/mountinfo | while read -r mount; do
      mount=$(printf %b "$mount")
      case $mount in ("$root"/*) printf '%s\n' "${mount#"$root"}" ;; esac
    done | command sed 's/[][*?\\ ]/\\&/g'
  )
  [ -n "$placeholders" ] || exit 1
  # git reads one such file, so ours begins with the user's.
  own=$(command git config --path core.excludesFile) || own=${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore
  case $own in (/*) ;; (*) own=$root/$own ;; esac
  # .cc-writes is an empty read-only folder, which `git stash -u` would fail to remove.
  patterns=$(command cat "$own"; printf '\n%s\n' "$placeholders" '**/.claude/.cc-writes/')
  # Named by its content and moved into place, so that commands share one file and none reads half of it.
  file=${TMPDIR:-/tmp}/git-excludes-$(printf %s "$patterns" | command cksum | command tr ' ' -)
  draft=$(command mktemp "$file.XXXXXX") && printf '%s\n' "$patterns" >|"$draft" && command mv -f "$draft" "$file" && printf %s "$file"
); then
  export "GIT_CONFIG_KEY_${GIT_CONFIG_COUNT:-0}=core.excludesFile" "GIT_CONFIG_VALUE_${GIT_CONFIG_COUNT:-0}=$subagent_bridge_excludes"
  export GIT_CONFIG_COUNT=$((${GIT_CONFIG_COUNT:-0} + 1))
fi
unset subagent_bridge_excludes
