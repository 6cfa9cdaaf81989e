#!/.workbench/sh
# Stands in the jail for a command that the simulation answers: a sleep, a stub, scontrol.
real=/.workbench/real
call=/.workbench/calls/$$

{
    printf '%s\0' "$PWD" "$0"
    for word do
        # The simulation has no /proc, so it is told which file a descriptor stands for.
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
