#!/.workbench/sh
# Replaces a simulated command in the jail, such as sleep, scontrol or a stub, and forwards the call to the
# simulation. The reply is an exit status, "input" (send standard input) or "real NAME" (run the real tool,
# which the script called NAME).
real=/.workbench/real
call=/.workbench/calls/$$

{
    printf '%s\0' "$PWD" "$0"
    for word do
        # The simulation has no /proc, so pass it the path of the descriptor's file.
        case ${0##*/}:$word in
        stat:/proc/*/fd/* | stat:/dev/fd/*) word=$("$real/readlink" "$word") ;;
        esac
        printf '%s\0' "$word"
    done
} >"$call.words"
case ${0##*/}:$word in
flock:[0-9]*) "$real/readlink" -n "/proc/$$/fd/$word" >"$call.lock" ;;
esac
# Standard input is read only on request, because it may be meant for a later command.
if [ -p /proc/self/fd/0 ] || [ -s /proc/self/fd/0 ]; then : >"$call.offered"; fi
if [ /proc/self/fd/1 -ef /proc/self/fd/2 ]; then : >"$call.merged"; fi
"$real/mkfifo" -m 600 "$call.reply" || exit 126

ask() {
    echo $$ >/.workbench/requests
    read -r verdict name <&9
}

{
    ask
    if [ "$verdict" = input ]; then
        "$real/cat" >"$call.input" 2>/dev/null
        ask
    fi
} 9<>"$call.reply"

if [ "$verdict" = real ]; then
    [ -f "$call.input" ] && exec <"$call.input"
    # A tool's errors start with the name by which it was started, and only bash can choose that name.
    [ -x "$real/bash" ] && exec "$real/bash" -p -c 'exec -a "$0" "$@"' "$name" "$real/${0##*/}" "$@"
    exec "$real/${0##*/}" "$@"
fi
[ -s "$call.out" ] && "$real/cat" "$call.out"
[ -s "$call.err" ] && "$real/cat" "$call.err" >&2
exit "$verdict"
