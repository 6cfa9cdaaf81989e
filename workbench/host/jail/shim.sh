#!/.workbench/sh
# Replaces a simulated command in the jail, such as sleep, scontrol or a stub, and forwards the call to the
# simulation. The reply is an exit status, "input" (send standard input) or "real" (run the real tool).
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
"$real/mkfifo" "$call.reply" || exit 126

ask() {
    echo $$ >/.workbench/requests
    read -r verdict <&9
}

{
    ask
    if [ "$verdict" = input ]; then
        "$real/cat" >"$call.input"
        ask
    fi
} 9<>"$call.reply"

if [ "$verdict" = real ]; then
    [ -f "$call.input" ] && exec <"$call.input"
    case ${0##*/} in
    find | flock | timeout) exec "$real/${0##*/}" "$@" ;; # These need PATH for the commands that they run.
    *) PATH=$real exec "${0##*/}" "$@" ;;                 # The tool's errors then start with its plain name.
    esac
fi
[ -s "$call.out" ] && "$real/cat" "$call.out"
[ -s "$call.err" ] && "$real/cat" "$call.err" >&2
exit "$verdict"
