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

[ "$verdict" = real ] && exec "$real/${0##*/}" "$@"
[ -s "$call.out" ] && "$real/cat" "$call.out"
[ -s "$call.err" ] && "$real/cat" "$call.err" >&2
exit "$verdict"
