"""The fields that `sacctmgr show` can print."""

from msgspec import Struct

from workbench.project.accounting.settings import match_keyword


class ShownField(Struct, frozen=True):
    """A column of `sacctmgr show`. `name` is the name of the setting or the limit that it shows."""

    name: str
    heading: str
    width: int


# Each line has a field's name, its width, its heading (with `~` for a space) and the keywords that select it,
# each with the length of its shortest abbreviation. The first match wins.
_TABLE = """
    Account 10 Account Account/3 Acct/4
    AdminLevel 9 Admin AdminLevel/2
    Cluster 10 Cluster Clusters/2
    Coordinator 20 Coord~Accounts Coordinators/3
    Comment 20 Comment Comment/3
    ControlHost 15 ControlHost ControlHost/8
    ControlPort 12 ControlPort ControlPort/8
    DefaultAccount 10 Def~Acct DefaultAccount/8
    DefaultQOS 9 Def~QOS DefaultQOS/8
    DefaultWCKey 10 Def~WCKey DefaultWCKey/8
    Description 20 Descr Description/3
    Flags 20 Flags Flags/2
    GraceTime 10 GraceTime GraceTime/3
    GrpTRES:cpu 8 GrpCPUs GrpCPUs/6
    GrpTRESMins:cpu 11 GrpCPUMins GrpCPUMins/7
    GrpTRESRunMins:cpu 13 GrpCPURunMins GrpCPURunMins/7
    GrpTRES 13 GrpTRES GrpTRES/7
    GrpTRESMins 13 GrpTRESMins GrpTRESMins/7
    GrpTRESRunMins 13 GrpTRESRunMins GrpTRESRunMins/7
    GrpJobs 7 GrpJobs GrpJobs/4
    GrpJobsAccrue 13 GrpJobsAccrue GrpJobsAccrue/8
    GrpTRES:mem 7 GrpMem GrpMemory/4
    GrpTRES:node 8 GrpNodes GrpNodes/4
    GrpSubmitJobs 9 GrpSubmit GrpSubmitJobs/4
    GrpWall 11 GrpWall GrpWall/4
    ID 6 ID ID/2
    Lineage -20 Lineage Lineage/1
    MaxTRESMinsPerJob:cpu 11 MaxCPUMins MaxCPUMinsPerJob/7
    MaxTRESRunMinsPerUser:cpu 15 MaxCPURunMinsPU MaxCPURunMinsPerUser/7 MaxCPURunMinsPU/7
    MaxTRESPerJob:cpu 8 MaxCPUs MaxCPUsPerJob/7
    MaxTRESPerUser:cpu 9 MaxCPUsPU MaxCPUsPerUser/11 MaxCPUsPU/9
    MaxTRESPerJob 13 MaxTRES MaxTRES/7 MaxTRESPJ/9 MaxTRESPerJob/11
    MaxTRESPerNode 14 MaxTRESPerNode MaxTRESPerNode/11 MaxTRESPN/9
    MaxTRESMinsPerJob 13 MaxTRESMins MaxTRESMinsPerJob/8 MaxTRESMinsPJ/13
    MaxTRESRunMinsPerAccount 16 MaxTRESRunMinsPA MaxTRESRunMinsPerAccount/18 MaxTRESRunMinsPA/15
    MaxTRESRunMinsPerUser 16 MaxTRESRunMinsPU MaxTRESRunMinsPerUser/8 MaxTRESRunMinsPU/8
    MaxTRESPerAccount 13 MaxTRESPA MaxTRESPerAccount/11 MaxTRESPerAcct/11 MaxTRESPA/9
    MaxTRESPerUser 13 MaxTRESPU MaxTRESPerUser/11 MaxTRESPU/9
    MaxJobs 7 MaxJobs MaxJobs/4
    MaxJobsAccrue 13 MaxJobsAccrue MaxJobsAccrue/4
    MaxJobsAccruePerAccount 15 MaxJobsAccruePA MaxJobsAccruePerAccount/17 MaxJobsAccruePA/15
    MaxJobsAccruePerUser 15 MaxJobsAccruePU MaxJobsAccruePerUser/17 MaxJobsAccruePU/15
    MaxJobsPerAccount 9 MaxJobsPA MaxJobsPerAccount/11 MaxJobsPerAcct/11 MaxJobsPA/9
    MaxJobsPerUser 9 MaxJobsPU MaxJobsPerUser/11 MaxJobsPU/9
    MaxTRESPerJob:node 8 MaxNodes MaxNodesPerJob/4
    MaxTRESPerUser:node 10 MaxNodesPU MaxNodesPerUser/12 MaxNodesPU/10
    MinPrioThreshold 12 MinPrioThres MinPrioThreshold/4
    MaxSubmitJobs 9 MaxSubmit MaxSubmitJobs/4
    MaxSubmitJobsPerAccount 11 MaxSubmitPA MaxSubmitJobsPerAccount/17 MaxSubmitJobsPA/15 MaxSubmitPA/11
    MaxSubmitJobsPerUser 11 MaxSubmitPU MaxSubmitJobsPerUser/10 MaxSubmitJobsPU/10 MaxSubmitPU/6
    MaxWallDurationPerJob 11 MaxWall MaxWallDurationPerJob/4
    MinTRESPerJob:cpu 8 MinCPUs MinCPUsPerJob/7
    MinTRESPerJob 13 MinTRES MinTRESPerJob/7
    Name 10 Name Name/2
    Organization 20 Org Organization/1
    ParentID 8 ParentID ParentID/7
    ParentName 10 ParentName ParentName/7
    Partition 10 Partition Partition/4
    PreemptMode 11 PreemptMode PreemptMode/8
    Preempt 10 Preempt Preempt/7
    PreemptExemptTime 19 PreemptExemptTime PreemptExemptTime/8
    Priority 10 Priority Priority/3
    QOS 20 QOS QOSLevel/3
    QOSRaw 10 QOS_RAW QOSRAWLevel/4
    RPC 5 RPC RPC/1
    Fairshare 9 Share Share/1 FairShare/2
    TRES 20 TRES TRES/2
    UsageFactor 11 UsageFactor UsageFactor/6
    UsageThreshold 10 UsageThres UsageThreshold/6
    LimitFactor 11 LimitFactor LimitFactor/6
    User 10 User User/1
    WCKeys 20 WCKeys WCKeys/2
"""
UNMODELLED_FIELDS = ("ControlHost", "ControlPort", "ID", "Lineage", "ParentID", "QOSRaw", "RPC", "TRES")
_ROWS = [line.split(maxsplit=3) for line in _TABLE.strip().splitlines()]

DEFAULT_FORMATS = {
    "association": "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,"
    "GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins",
    "qos": "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThres,UsageFactor,"
    "GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,"
    "MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA%22,MaxTRESRunMinsPU%22,MaxJobsPA,MaxSubmitPA,"
    "MinTRES",
    "user": "User,DefaultAccount,AdminLevel",
    "account": "Account,Description,Organization",
    "cluster": "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,"
    "MaxSubmit,MaxWall,QOS,DefaultQOS",
}
_MAX_FIELDS = "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"
# The fields that `WithAssoc` adds to the default format.
ASSOCIATION_FORMATS = {
    "user": f"Cluster,Account,Partition,Share,Priority,{_MAX_FIELDS}",
    "account": "Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,"
    f"GrpCPUMins,{_MAX_FIELDS}",
}


def find_field(word: str) -> ShownField | None:
    for name, width, heading, keywords in _ROWS:
        if match_keyword(word, keywords):
            return ShownField(name, heading.replace("~", " "), int(width))
    return None
