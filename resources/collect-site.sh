#!/bin/sh
# Collects what `slurm-workbench import` needs. It only reads from Slurm, and only writes to FOLDER.
# Run it on a login node as root or as a Slurm operator, who can see the jobs of all users:
#
#     sh collect-site.sh FOLDER [DAYS]
#
# DAYS is how far back to go (7 by default). The result contains users' scripts and environments.
set -eu
umask 077
export LC_ALL=C SLURM_TIME_FORMAT=standard
unset SACCT_FORMAT
since=$(date -d "${2:-7} days ago" +%Y-%m-%dT%H:%M:%S)
mkdir "${1:?Usage: sh collect-site.sh FOLDER [DAYS]}"
cd "$1"

scontrol show config > config.txt
scontrol -a -o show node > nodes.txt
scontrol -a -o show partition > partitions.txt
setting() { sed -n "s/^$1 *= //p" config.txt; }

# Copy the configuration, except for keys and the database's password.
mkdir etc
tar -C "$(dirname "${SLURM_CONF:-$(setting SLURM_CONF)}")" -chf - \
    --exclude='*.key' --exclude='*jwks*' --exclude='slurmdbd.conf*' . | tar -C etc -xf - || true
[ -f etc/job_submit.lua ] || echo "If the controller has a job_submit.lua, copy it to $PWD/etc." >&2

sacctmgr dump "$(setting ClusterName)" file=accounts.cfg > /dev/null 2>&1 || true
sacctmgr -P show assoc > associations.txt
sacctmgr -P show qos > qos.txt
sacctmgr -P show user > users.txt

# sacct lists a job that never became eligible, such as a held one, only if it is given the job's id.
# So this also asks for each id from shortly before the period to the newest. One task of an array is enough.
list() { sacct -a -X -n -P -o Submit,JobID "$@" | awk -F'|' -v since="$since" '$1 >= since { print $2 }'; }
batches() { xargs -r -n 1000 | tr ' ' ,; }
list -S "$since" -E now | sort -n > ids.tmp
next=$(setting NEXT_JOB_ID)
first=$(sed 's/[_+].*//; q' ids.tmp)
seq "$((${first:-$next} - 1000))" "$next" | grep '^[1-9]' | batches | while read -r ids; do list -j "$ids"; done >> ids.tmp

columns=JobID,JobIDRaw,User,UID,Group,GID,Account,Partition,QOS,Timelimit,ReqTRES,Submit,State,NodeList
columns=$columns,Reservation,Constraints,WorkDir,JobName,Comment,SubmitLine
sed 's/_\[.*//; s/+.*//' ids.tmp | awk -F_ '!seen[$1]++' | batches | while read -r ids; do
    sacct -a -X -P --delimiter='^|^' -j "$ids" -o "$columns" >> jobs.txt
    case $(setting AccountingStoreFlags) in *job_script*) sacct -a -j "$ids" --batch-script >> scripts.txt; esac
    case $(setting AccountingStoreFlags) in *job_env*) sacct -a -j "$ids" --env-vars >> environments.txt; esac
done
rm ids.tmp

awk -F'\\^\\|\\^' '$4 ~ /^[0-9]+$/ { print $4 }' jobs.txt | sort -u | xargs -r -n 1 id > identities.txt || true
echo "Now run: slurm-workbench import $PWD PROJECT_DIR"
