function slurm_job_submit()
    for _, text in ipairs {
        "", "[1", '"abc', "12", "<html>", "{a: 1}", '{"a" 1}', '{"a": 1 "b": 2}', "[1 2]", "nope", "truth",
        '"\\q"', ("["):rep(40), '{"a": }', "Internal Server Error", "tr",
    } do
        pcall(slurm.from_json, text)
    end
    slurm.log_info("%s", select(2, pcall(slurm.from_json, {})))
    slurm.log_info("%s", select(2, pcall(slurm.from_yaml, "a: [")))
    slurm.log_info("%s", select(2, pcall(slurm.to_json, print)))
    return slurm.SUCCESS
end

function slurm_job_modify() return slurm.SUCCESS end
