# Keeps the command in "$@" running, so that its failure never makes the head unready. It also
# restarts the command when the file $token changes: Ray before 2.42 reads its token only once.
child='' delay=1
# Job control gives the command a process group, through which its children are killed too.
set -m

say() { echo "raykeeper: $*"; }
sum() { cksum 2>/dev/null <"$token"; }
rotated() { now=$(sum) && [[ $now != "$seen" ]]; }
# Bash runs a trap during wait, but not during a command in the foreground.
tick() { sleep 1 & wait $!; }
# KILL, because version 1 of the autoscaler tells every driver that it has failed when it gets TERM.
stop() { kill -KILL -- "-$child"; wait "$child"; } 2>/dev/null
trap 'kill -KILL -- ${child:+-$child} ${!:+-$!} 2>/dev/null; exit 0' TERM INT

while true; do
  seen=$(sum) began=$SECONDS
  "$@" &
  child=$!
  while kill -0 "$child" && ! rotated; do tick; done 2>/dev/null
  if kill -0 "$child" 2>/dev/null; then
    say "the token has changed; restarting the autoscaler"
    stop
    child=''
    continue
  fi
  stop
  status=$? child=''
  if ((SECONDS - began >= 60)); then delay=1; fi
  say "the autoscaler exited with status $status; restarting it in ${delay}s"
  for ((left = delay; left > 0; left--)); do
    if rotated; then break; fi
    tick
  done
  delay=$((delay < 15 ? delay * 2 : 30))
done
