"""Generates random command lines and batch scripts, for a comparison with the real shells."""

import re
from random import Random

CREATE_FILES = (
    "mkdir -p /tmp/home /tmp/work/d/sub /tmp/work/e; cd /tmp/work; ln -s d dl; ln -s a.txt fl; "
    "ln -s gone broken; echo alpha one >a.txt; echo beta >b.txt; echo f >d/f; echo h >d/.hid; "
    "echo s >'s p'; touch empty; printf '%s\\n' '#!/bin/sh' 'echo ran $1' >run.sh; chmod 755 run.sh"
)
# The alternatives of a rule are separated by ` ¦ ` or a line break, and «name» stands for another rule.
_RULES = {
    "soup": "«token»«token»«token» ¦ «token» «soup» ¦ «token»«soup»",
    "token": """echo ¦ echo a ¦ echo a ¦ cat ¦ true ¦ a.txt ¦ X=1 ¦ $X ¦ ; ¦ ; ¦ && ¦ || ¦ | ¦ ! ¦ > ¦ >>
        < ¦ 2> ¦ >&
        2 ¦ # ¦ ⏎ ¦ ' ¦ " ¦ \\ ¦ $ ¦ { ¦ } ¦ = ¦ * ¦ [ ¦ ] ¦ : ¦ ! ¦ '' ¦ \t ¦ \r ¦ ${ ¦ in ¦ time""",
    "tool": """/usr/bin/grep ¦ /bin/sleep ¦ /usr/bin/nosuch ¦ /dev/null ¦ /dev/zero
        /usr/bin ¦ /tmp
        /etc/passwd ¦ /dev""",
    "line": """«soup» ¦ echo «soup» ¦ «list» ¦ «list» ¦ «list»; echo $? ¦ «setup»; «list»
        «setup»; «list»; echo $?
        «list»«sep»«list» ¦ «list»«sep»«list»«sep»«list» ¦ «list» & wait; «list»""",
    "sep": ";  ¦ ;  ¦  &&  ¦  ||  ¦ ⏎ ¦  # note⏎ ¦  &&⏎",
    "setup": """X=«path» ¦ X=«word» ¦ export X=«word» ¦ cd «dir» ¦ umask «mask» ¦ chmod «mode» «path»
        X=«program» ¦ PATH=«search» ¦ export Y ¦ false ¦ X='«option» a.txt'""",
    "search": ".:$PATH ¦ $PATH:. ¦ /tmp/work:$PATH ¦ /bin ¦ /nope ¦ :$PATH ¦ /usr/bin:d",
    "list": """«command» ¦ «command» ¦ «command» ¦ «command» ¦ «command» ¦ «command» «redirect»
        «command» «redirect» ¦ «command» «redirect» «redirect» ¦ ! «command» ¦ «redirect» «command»
        «reader» | «filter» ¦ «reader» 2>&1 | «filter» ¦ X=«word» «command» ¦ «wrapper» «command»
        «wrapper» «command» «redirect» ¦ «wrapper» «program» ¦ («command»)
        X=«word» Y=$X «command» «redirect» ¦ («command»; «command») ¦ { «command»; } «redirect»
        if «command»; then «command»; fi ¦ echo "$(«reader»)" ¦ for X in «words»; do «command»; done
        «reader» | while read X; do «reader»; done ¦ «wrapper» «wrapper» «command»""",
    "filter": """cat ¦ cat - a.txt ¦ cat >new ¦ wc -l ¦ sort ¦ env cat ¦ sh -c 'cat; cat'
        timeout 5 tr a b ¦ (timeout 5 cat)""",
    "redirect": """>«path» ¦ >>«path» ¦ <«path» ¦ 2>«path» ¦ 2>>«path» ¦ >new ¦ 2>new ¦ >>new ¦ 2>>new
        2>&1 ¦ >&2 ¦ 1>&2 ¦ >/dev/null ¦ 2>/dev/null ¦ </dev/null ¦ >/dev/null 2>&1 ¦ >new 2>&1
        >/dev/stderr ¦ 2>/dev/stdout ¦ >>/dev/stdout ¦ 2>&- ¦ 3>new ¦ >|new ¦ <<END⏎text $X⏎END⏎:""",
    "wrapper": """env ¦ env X=3 ¦ env -i ¦ env -i X=1 ¦ env -u X ¦ env -u HOME ¦ env PATH=/bin ¦ nice
        nice -n 5 ¦ timeout -s KILL 5 ¦ nohup ¦ setsid ¦ timeout 5 ¦ timeout -k 1 5 ¦ timeout «number»
        flock lock ¦ command
        flock -n «path» ¦ flock -w 1 lock ¦ command -p ¦ exec ¦ timeout --foreground 9""",
    "program": """./run.sh ¦ run.sh ¦ ./a.txt ¦ a.txt ¦ ./d ¦ d/f ¦ ./broken ¦ ./empty ¦ $X ¦ "$X" ¦ '' ¦ cat
        /bin/echo ¦ true ¦ cd ¦ printenv X ¦ /usr/bin/test ¦ /bin/pwd ¦ a.txt/x ¦ if ¦ wc -l""",
    "dir": "d ¦ dl ¦ e ¦ d/sub ¦ dl/sub ¦ d/.. ¦ . ¦ nope ¦ a.txt ¦ '' ¦ /tmp/work/d/ ¦ $X ¦ broken ¦ ./d//",
    "path": """a.txt ¦ a.txt ¦ b.txt ¦ d ¦ d ¦ d/ ¦ d/f ¦ d/sub ¦ d/sub/ ¦ e ¦ e/ ¦ dl ¦ dl/ ¦ dl/f ¦ fl
        broken ¦ empty ¦ nope ¦ nope/x ¦ a.txt/ ¦ a.txt/x ¦ new ¦ new ¦ new/ ¦ d/new ¦ *.txt ¦ d/* ¦ '' ¦ .
        ./a.txt ¦ d/. ¦ d/.. ¦ $X ¦ "$X" ¦ run.sh ¦ 's p' ¦ 'no pe' ¦ "it's" ¦ /tmp/work/d
        d//f ¦ *.none ¦ d/../b.txt ¦ né ¦ x:y ¦ */ ¦ */f ¦ $PWD/new ¦ d/.* ¦ e/a/b""",
    "word": r"""a ¦ a ¦ 'a b' ¦ "$X" ¦ $X ¦ ${X}y ¦ $Y ¦ $? ¦ 'a\nb' ¦ a\ b ¦ -n ¦ -e ¦ "" ¦ * ¦ [ab].txt
        ?.txt ¦ "\$X" ¦ x=1 ¦ %s ¦ «number» ¦ '\0101' ¦ 'a\cb' ¦ ' a  b ' ¦ "a\"b" ¦ a\\b ¦ 'a\' ¦ a#b ¦ $
        [!a].txt ¦ [a-c]* ¦ '*' ¦ \* ¦ "$X"* ¦ [ ¦ ] ¦ ! ¦ = ¦ -- ¦ --help ¦ é ¦ {a,b} ¦ ~ ¦ a:~ ¦ x=~ ¦ $PWD
        $OLDPWD ¦ $HOME ¦ ${X:-z} ¦ $(echo q) ¦ $((1+2)) ¦ "$" ¦ $"a" ¦ $'a' ¦ a\⏎b ¦ 'a⏎b' ¦ $1 ¦ $# ¦ $X$X
        "$X"'' ¦ '\\' ¦ '\x41' ¦ '\e' ¦ [z-a]* ¦ [a"-"c].txt ¦ '[ab].txt' ¦ '\*' ¦ '(' ¦ -a ¦ $PATH""",
    "number": "0 ¦ 1 ¦ 2 ¦ 7 ¦ 010 ¦ -5 ¦ +3 ¦ 256 ¦ 1.5 ¦ 1000.0 ¦ 0x10 ¦ ' 4' ¦ 99999999999999999999 ¦ nil",
    "option": "-v ¦ -- ¦ -R ¦ -p ¦ -z ¦ --bogus ¦ -n ¦ -q",
    "mode": "600 ¦ 755 ¦ 0 ¦ 500 ¦ u+x ¦ go-r ¦ a=r ¦ +x ¦ -w ¦ g+s ¦ 1777 ¦ u=rwX,go= ¦ 888 ¦ o=u ¦ a-x ¦ =",
    "mask": "077 ¦ 0 ¦ 027 ¦ 0002 ¦ 277 ¦ 8 ¦ u=rwx ¦ -S ¦ $X",
    "owner": "«user» ¦ «user»: ¦ «user»:«user» ¦ :«user» ¦ nosuch ¦ '' ¦ : ¦ 1000.0",
    "account": "root ¦ alice ¦ 0 ¦ 1000 ¦ 1000.0 ¦ nosuch ¦ '' ¦ $X ¦ 4242 ¦ -- root ¦ 'a b' ¦ +0 ¦ 00",
    "paths": "«path» ¦ «path» ¦ «path» ¦ «path» «path» ¦ «path» «path» ¦ «option» «path» ¦ ",
    "words": "«word» ¦ «word» «word» ¦ «word» «word» «word» ¦ ",
    "format": r"""%s ¦ '%s\n' ¦ %d ¦ '%d\n' ¦ %5s ¦ %s-%s ¦ %05d ¦ %x ¦ %b ¦ %c ¦ %%%s ¦ 'a\tb' ¦ % ¦ «word»
        '%.1f' ¦ -- %s ¦ 'a\⏎'""",
    "condition": """«file_test» «path» ¦ «file_test» «path» ¦ ! «file_test» «path» ¦ «word» ¦ -z «word»
        -n «word» ¦ «word» = «word» ¦ «word» != «word» ¦ «number» -eq «number» ¦ «word» -lt «number»
        ! «words» ¦ «words» ¦ -f «path» -a -d «path» ¦ «word» == a""",
    "file_test": "-e ¦ -f ¦ -d ¦ -L ¦ -h ¦ -s ¦ -x ¦ -r ¦ -w ¦ -c",
    "find_test": """ ¦ -type f ¦ -type d ¦ -type l ¦ -empty ¦ -name '*.txt' ¦ ! -name d ¦ -name «word»
        -path './d*' ¦ -mmin -5 ¦ -mtime +1 ¦ -mtime 0 ¦ -user «user» ¦ -mindepth 1 ¦ -print0 ¦ ! ¦ -name d/f
        -type f -delete ¦ -delete ¦ -type d -maxdepth 0 ¦ -not -empty -print ¦ -name .""",
    "when": """@0 ¦ @1700000000 ¦ 2024-02-29 ¦ '2024-02-29 13:04' ¦ 2024-02-30 ¦ 20240105 ¦ @-1 ¦ @1.5
        2024-01-05T01:02:03Z ¦ 2024-01-05T01:02:03+02:00 ¦ 0001-01-01 ¦ '2024-01-05 24:00' ¦ garbage""",
    "date_format": """ ¦ +%s ¦ '+%F %T' ¦ +%Y%m%d-%H%M%S ¦ -I ¦ -Iseconds ¦ -R ¦ +%-d.%-m ¦ +%N ¦ +%3N ¦ +%c
        '+%a %b %e %Z %z' ¦ +%-F ¦ +% ¦ +%Q ¦ -R +%s ¦ -I +%s ¦ +%Ey%Od ¦ +%Ea ¦ +%-T ¦ -Ih ¦ + ¦ +%G%V%j""",
    "reader": """test -«exists» «tool» ¦ cat ¦ cat - «path» ¦ cat /dev/stdin ¦ tr a b ¦ ls -d «tool»
        stat -c %s a.txt fl
        echo «words» ¦ echo «words» ¦ echo -e «words» ¦ /bin/echo «words» ¦ printf «format» «words»
        /usr/bin/printf «format» «words» ¦ cat «paths» ¦ cat «paths» ¦ cat /dev/null ¦ /bin/cat «path»
        /bin/ls «paths» ¦ ls «paths» ¦ ls «ls_option» «paths»
        test «condition» ¦ [ «condition» ] ¦ [ «condition» ¦ /usr/bin/[ «condition» ¦ pwd ¦ pwd -P
        pwd «word»
        basename «path» ¦ basename «path» .txt ¦ basename «words» ¦ dirname «paths» ¦ readlink «paths»
        readlink -f «path» ¦ readlink -e «path» ¦ stat -c «stat_format» «paths» ¦ stat -L -c %F «path»
        printenv «variable» ¦ printenv X Y ¦ id «id_option» «account» ¦ id -u ¦ id -un ¦ whoami ¦ uname
        groups «account» ¦ getent passwd «account» ¦ getent group «account» ¦ hostname ¦ hostname -s
        uname -n
        date -d «when» «date_format» ¦ date -u -d «when» «date_format» ¦ which «program» ¦ true «words»
        command -v «program» ¦ false ¦ /bin/true «word» ¦ : «word» ¦ sleep «short» ¦ umask ¦ wc -c «path»
        grep a «paths» ¦ head -n 1 «path» ¦ awk 'BEGIN { for (name in ENVIRON) n++; print n }'
        «program» «word» ¦ sync «paths» ¦ find «path» -maxdepth 0 «find_test» ¦ find e «find_test»
        find fl d/sub «find_test»""",
    "exists": "e ¦ f ¦ x ¦ d ¦ r",
    "variable": "X ¦ Y ¦ PWD ¦ OLDPWD ¦ HOME ¦ PATH ¦ SHLVL ¦ X=1 ¦ ''",
    "short": "0 ¦ 0.001 ¦ 0s 0m ¦ '' ¦ nil ¦ -1 ¦ ¦ 0,1 ¦ 1e-3 ¦ +0 ¦ ' 0' ¦ $Y ¦ 0x0 ¦ a b",
    "ls_option": "-d ¦ -A ¦ -1 ¦ -a ¦ -r ¦ -1d ¦ -Ar ¦ -F",
    "id_option": " ¦ -u ¦ -g ¦ -G ¦ -nu ¦ -Gn ¦ -gn ¦ -n ¦ -ur ¦ --user",
    "stat_format": r"%a ¦ %F ¦ %n ¦ %A ¦ %U:%G ¦ '%u %g' ¦ %N ¦ '' ¦ 'a\n' ¦ %%",
    "command": """«reader» ¦ «reader» ¦ «reader» ¦ «reader» ¦ «writer» ¦ «writer» ¦ «writer» ¦ «built_in»
        «shell» -c '«inner»' ¦ flock lock -c '«inner»'""",
    "shell": "sh ¦ sh ¦ bash ¦ /bin/sh ¦ /bin/bash ¦ sh -e",
    "inner": """echo $X$Y ¦ exit 3 ¦ cd nope ¦ cat nope; echo a ¦ echo a >nope/x ¦ echo $PATH ¦ cd d; pwd ¦
        : >nope/x; echo on ¦ ./a.txt ¦ echo -e a ¦ printenv X ¦ [ a ¦ echo $0 ¦ ls d | wc -l ¦ echo $PWD
        test 1 -eq a ¦ cat; cat ¦ echo $HOME $SHELL $TERM $HOSTNAME ¦ echo "a ¦ wc -c nope ¦ echo a >*.txt""",
    "built_in": """cd «dir» ¦ cd «dir» ¦ cd ¦ cd «dir» «dir» ¦ cd -P dl ¦ exit ¦ exit «number» ¦ exit $X
        exit 1 2 ¦ export X ¦ export X=«word» ¦ export Y=$X X=2 ¦ export «word» ¦ X=«word» ¦ X=«word» Y=$X
        umask «mask» ¦ wait ¦ unset X ¦ set -e ¦ HOME=«dir» ¦ «redirect»""",
    "writer": """cp «path» «path» ¦ cp -r «path» «path» ¦ cp -f «path» «paths» ¦ cp -R «paths» e
        /bin/rm «paths» ¦ cp /dev/null «path» ¦ mv «path» «path» ¦ mv -f «path» «paths» ¦ rm «paths»
        rm -f «paths» ¦ rm -r «paths» ¦ rm -rf «paths»
        mkdir «paths» ¦ mkdir -p «paths» ¦ mkdir -m «mode» «path» ¦ mkdir -p -m 700 «path» ¦ rmdir «paths»
        touch «paths» ¦ touch -c «path» ¦ touch -d «when» «path» ¦ ln -s «path» «path» ¦ ln -sf «path» «path»
        ln -sfn «path» «path» ¦ chmod «mode» «paths» ¦ chmod -R «mode» «path» ¦ chown «owner» «paths»
        chown -R «owner» «path» ¦ chgrp «user» «path» ¦ mktemp nope/aXXXX ¦ mktemp -q -p nope ¦ mktemp aXX
        mktemp -d a.txt/XXX ¦ tee «path» ¦ sed -i s/a/b/ «path»""",
    "script": "«job_list»«sep»«job_list» ¦ «job_setup»⏎«script» ¦ «job_list»«sep»«script»",
    "job_setup": """set -e ¦ set -e ¦ X=2 ¦ export X=1 ¦ X='2 3' ¦ set -e ¦ set -eu ¦ set -o pipefail
        set -euo pipefail ¦ set +e ¦ set -x ¦ X=«word»
        X=«number» ¦ export X=«number» ¦ export X ¦ IFS=«word» ¦ trap 'exit 5' EXIT ¦ unset X ¦ PATH=/nope""",
    "job_list": """«job» ¦ «job» ¦ «job» ¦ «job» ¦ ! «job» ¦ «job» | «job_filter» ¦ «job» «job_redirect»
        «job_setup»
        X=«number» «job» ¦ X=1 Y=$X «job» ¦ exec «job» ¦ «job» & wait ¦ («job») ¦ if «job»; then «job»; fi""",
    # The simulation assumes that a job's files and folders exist, and that brackets match no file.
    "job_redirect": ">out ¦ 2>&1 ¦ >>out 2>&1 ¦ >/dev/null ¦ </dev/null ¦ >&2 ¦ <<END⏎text $X⏎END⏎:",
    "job_filter": "sleep 0 ¦ false ¦ exit 3 ¦ X=5",
    "job": """srun 0 «words» ¦ srun 0 «words» ¦ srun 3 «word» ¦ srun 0 $? $X ¦ sleep «number» ¦ sleep $X
        true
        false ¦ : ¦ exit ¦ exit «number» ¦ exit $? ¦ exit $X ¦ exit 1 2 ¦ echo «words»
        printf «format» «words»
        date «option» ¦ hostname ¦ id «account» ¦ pwd ¦ wait ¦ cd /tmp/work/d ¦ export «word» ¦ $X
        «shell» -c '«job_inner»'
        sleep «short» ¦ /bin/false ¦ ./true ¦ /nope/sleep 1 ¦ env ¦ date -d «when»""",
    "job_inner": "exit 3 ¦ srun 0 $X ¦ false; true ¦ sleep 2; exit $X ¦ srun 0 $1 ¦ false | true ¦ ",
}
_ALTERNATIVES = {
    name: [text.strip(" ") if name != "sep" else text for text in re.split(r" ?¦ ?|\n +", rule)]
    for name, rule in _RULES.items()
}


def generate(random: Random, rule: str, user: str = "root") -> str:
    """Return a random text for a rule, which is `line` or `script`."""
    if rule == "user":
        return user
    text = random.choice(_ALTERNATIVES[rule])
    return re.sub("«(\\w+)»", lambda found: generate(random, found[1], user), text).replace("⏎", "\n")
