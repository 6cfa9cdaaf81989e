"""The forms in which secrets are recognised, and harmless look-alikes. All values are made up."""

import json

import pytest

from tests.trace.redaction.support import hidden_values, trace_of
from workbench.trace.redaction.redactor import Redaction

# In each form, « and » enclose the secret.
SECRETS = r"""
token=«swordfish» user=bob
{"api_key": "«open sesame»"}
{"accessToken":"«swordfish»"}
{'client_secret' => '«swordfish»'}
<password>«swordfish»</password>
login --password «swordfish» --user bob
login --db-password=«sword.fish» -v
using token «7f3a9c1e» now
reserve failed: token=«swordfish»
bad token: secret=«swordfish»
db password: «swordfish»
tool 'password=«Head&Passw0rd»'
tool 'password=«a(b)c|d<e»' -v
https://api.example/x?access_token=«swordfish»&user=bob
https://store.example/x?sv=2024&sig=«aB3dE5gH7j»
Server=db;Uid=sa;Pwd=«swordfish»;Database=jobs
https://bob:«swordfish»@example.org/
curl https://bob:«P@ssw0rd»@db.example/x
psql postgres://bob:«ab/Passw0rd»@db.example/x
amqp://bob:«p@ss/w:rd»@broker:5672
redis://:«swordfish»@cache:6379/0
https://bob@example.org:«swordfish»@git.example/a@b
http_proxy=http://bob:«sword#fish»@10.0.0.1:3128
Authorization: Bearer «sword-fish»
curl -H 'Authorization: Bearer «kqZmwXvTrbNpLdHs»' h
curl -H "authorization: bearer «swordfish»" h
curl -H 'Authorization: Basic «Ym9iOm1hcmxpbg==»' h
curl -H 'Authorization: token «swordfish»' h
curl -H 'Proxy-Authorization: Negotiate «swordfish»' h
curl -H 'Authorization: «swordfish»' h
curl -H 'Authorization: Digest «swordfish»' h
curl -H "Authorization: Api-Key «swordfish»" h
Authorization: AWS4 «a8Kd93jfQ»
git clone https://«Mk21valueAbcdef»@git.example/a/b
ldap_bindpw=«swordfish»
curl -H 'X-Auth-Token: «vBnRtzQwpLkMsdXc»' h
curl -H 'X-SLURM-USER-TOKEN:«swordfish»' h
curl -H "PRIVATE-TOKEN: «swordfish»" h
curl -H 'X-Api-Key: «swordfish»' h
curl -H 'Ocp-Apim-Subscription-Key: «swordfish»' h
curl -H 'Cookie: session=«swordfish»' h
MYSQL_PWD=«swordfish» mysql db
PGPASSWORD='«sword fish»' psql
SSHPASS=«swordfish» sshpass -e ssh h
export VENDOR_KEY=«swordfish»
AWS_SECRET_ACCESS_KEY="«sword/fish»"
IPMI_PASSWORD=«calvin» ipmitool -E power status
vendor_key=«a8Kd93jfQ»
db_pw=«Summer2024»
StoragePass=«swordfish»
mysql -u slurm -p«Passw0rd» db
mysqldump -uroot -p'«sword;fish»' acct
/usr/bin/mariadb -h db -p«abc12» -e "select 1"
mysql -p«-abc123x»
sshpass -p «Passw0rd» ssh -p 2222 h
sshpass -p"«sword fish»" scp -p results h:
ipmitool -I lanplus -U admin -P «Passw0rd» power status
ipmipower -h n1 -u admin -p «swordfish» --stat
racadm -r bmc1 -u root -p «calvin» getsysinfo
curl -s -u bob:«swordfish» x
curl -ubob:«Passw0rd» h
curl -sku 'bob:«sword fish»' h
curl --proxy-user bob:«swordfish» h
curl --oauth2-bearer «swordfish» h
wget --http-password=«swordfish» h
http -a bob:«swordfish» h
lftp -u bob,«swordfish» h
smbclient //nas/share -U bob%«swordfish»
ldapsearch -x -D cn=admin -w «swordfish» uid=bob
redis-cli -h cache -a «swordfish» ping
mongosh -u bob -p «swordfish»
docker login -u bob -p «swordfish» registry.example
echo «swordfish» | podman login -u bob --password-stdin registry.example
echo 'bob:«swordfish»' | chpasswd
echo "«swordfish»" | kinit bob
sqlcmd -S db -U sa -P «swordfish»
sqlplus -S bob/«swordfish»@orcl
snmpget -v2c -c «swordfish» pdu1 sysName.0
openssl enc -d -aes256 -pass pass:«swordfish»
keytool -list -storepass «swordfish»
htpasswd -b users bob «swordfish»
unzip -P «swordfish» data.zip
7z x -p«swordfish» data.7z
vault login «swordfish»
machine h login bob password «swordfish»
CREATE USER slurm IDENTIFIED BY '«swordfish»'
bob:«$6$salt$abcdefghijklmnopqrstuv»:19000
cred MUNGE:«AwQFAAAbcdefghijklmnop»:
https://hooks.slack.com/services/«T000/B000/abcdefghijkl»
got «eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbGljZSJ9.c2lnbmF0dXJl».
«ghp_abcdabcdabcdabcdabcd»
id «AKIAABCDEFGHIJKLMNOP»
lease «9f86d081884c7d659a2feaa0c55ad015»
x «wJalrXUtnFEMI/K7MDENG/bPxRfiCY3Ex4mPLeKEy» y
session «123e4567-e89b-12d3-a456-426614174000»
""".strip().splitlines()

HARMLESS = r"""
r-17
token: expired
no token found
token=nil
max_tokens=1000
token=$TOKEN
password=$password
password=${DB_PASSWORD}
token=$(cat /etc/site/token)
token=id-$(date +%s)
token=%s
password=<your password>
password={{ db_password }}
password=********
password: required
password: must be longer than that
Enter password:
password_error="Your password is too old"
pass_msg="All checks are fine"
authorization: not granted
curl -H 'Authorization: Digest username="margaret"' h
https://margaret1984@git.example/a/b
token = read_token(path)
if token == expected then
token_file=/etc/site/token
--password-file=secrets.txt
login --password --verbose
docker login --password-stdin registry.example
token_ttl=3600s
token_type=access
secret_name=licence-server
tokenizer=bert-base-uncased
secretary=margaret
passwordless=always
bypass=always
compass=north
passed=everything
AuthType=auth/munge
AuthAltParameters=jwt_key=/var/spool/slurmctld/jwt_hs256.key
AccountingStoragePass=/var/run/munge/munge.socket.2
AccountingStorageTRES=gres/gpu
PasswordAuthentication=none
PWD=/home/alice
PWD=/Scratch
OLDPWD=work
SORT_KEY=priority
CACHE_KEY=job-17-gpu
SSH_KEY=~/.ssh/id_ed25519
SSH_AUTH_SOCK=/tmp/agent.1
key=partition
monkey=banana123
table_key=partition
author=margaret1984
--signal=USR1@60
auth=munge
mysql -u slurm -p accounting
mysql -P3306 -h database
mysql -e 'select 1'; mkdir -pv results
mysql failed: unknown option -param
getent passwd margaret1
first pass: complete
mkdir -p results/today
sbatch -p debug job.sh
ssh -p 2222 login1
sshpass -f /etc/site/pw scp -p results h:
ipmitool -p 6230 -U admin -E power status
curl -u margaret https://example.org/
curl -H 'Content-Type: application/json' h
curl -H "Authorization: Bearer $TOKEN" h
curl -s h | sort -u names:list
docker run -p 8080:8080 -u 1000:1000 image
ldapsearch -x -W -b dc=example
openssl rsa -passin env:KEY_PASSWORD
tar -pxf archive.tar
https://example.org:8443/users/bob@example.org
ssh://git@example.org:2222/site/scripts.git
http://[::1]:8080/a@b
docker://ubuntu:22.04@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
rsync bob@login1:results/ .
--mail-user=bob@example.org
Bearer authentication is required
gres/gpu:nvidia_a100_80gb_pcie_1g.10gb
hres_controller_job_async_prerun
hf_transfer_download_enabled
lua_pcall(0x000055d0c0a81234, 3, 2, 0)
ended-sVRD8GCS9FJXG9
GPU-123e4567-e89b-12d3-a456-426614174000
/var/spool/slurmctld/hash.1/job.1/script
ESLURM_HRES_MAINTENANCE_DISABLE
""".strip().splitlines()


def places_of(text):
    """The same text in an event, in two kinds of Lua literal, in a YAML value and in a batch script."""
    return {
        "event": trace_of(text),
        "long string": trace_of(a_lua=f"os.execute([=[{text}]=])"),
        "quoted string": trace_of(a_lua=f"os.execute({json.dumps(text)})"),
        "YAML": trace_of(a_yaml=f"stdout: {json.dumps(text)}"),
        "batch script": trace_of(a_sh=f"#!/bin/sh\nlogger {text}\n"),
    }


@pytest.mark.parametrize("form", SECRETS)
def test_a_secret_is_hidden_and_nothing_else_is(form):
    before, secret, after = form.replace("»", "«").split("«")
    expected = places_of(before + "REDACTED1".ljust(len(secret), "x") + after)
    for place, trace in places_of(before + secret + after).items():
        assert hidden_values(trace) == [secret], place
        redacted = Redaction.of(trace).trace
        assert (redacted.header.setup, redacted.events) == (
            expected[place].header.setup,
            expected[place].events,
        ), place


@pytest.mark.parametrize("text", HARMLESS)
def test_harmless_text_stays(text):
    for place, trace in places_of(text).items():
        assert hidden_values(trace) == [], place


@pytest.mark.parametrize(
    ("source", "secret"),
    [
        ('local password = "Xk9$(mP2q"', "Xk9$(mP2q"),
        ('local password = "Xk9${mP2q"', "Xk9${mP2q"),
        ("-- user: bob, pass: swordfish", "swordfish"),
        ('db.password, db.user = "swordfish", "service"', "swordfish"),
        ('if db then db.user, db.password = "service", "swordfish" end', "swordfish"),
    ],
)
def test_only_the_password_in_lua_source_is_hidden(source, secret):
    assert hidden_values(trace_of(a_lua=source)) == [secret]
