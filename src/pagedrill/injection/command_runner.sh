stops=$1 output=$2; shift 2
stop() { kill -KILL "-${child:-$!}" "${child:-$!}" 2>/dev/null; }
child=; trap 'stop; exit 125' TERM HUP
tries=0
while [ -n "$stops" ] && found=$(grep -l "pagedrill-[i]nject-$stops" /proc/[0-9]*/cmdline 2>/dev/null || :) &&
    [ -n "$found" ]; do
  [ $((tries += 1)) -le 5 ] || exit 125
  for file in $found; do file=${file%/*}; kill -TERM "${file##*/}" 2>/dev/null; done
  sleep 1
done
echo pagedrill-ready
read -r go && [ "$go" = go ] || exit 125
exec 3<&0 4>&1
[ "$output" = keep ] || exec 4>/dev/null
$(command -v setsid) "$@" </dev/null >&4 2>/dev/null 3<&- 4>&- &
child=$!
{ trap 'stop; exit' TERM HUP; read -r go <&3; stop; } >/dev/null 2>&1 4>&- &
wait "$child"
status=$?
kill -KILL $!
printf '\npagedrill-status %s\n' "$status"
