BEGIN TRANSACTION;
CREATE TABLE briefrun_checkpoint_fields (
	run VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, name)
);
INSERT INTO "briefrun_checkpoint_fields" VALUES('661e0c45f0fc9e2ec5c0','todo:b','"{\"crashes\":0,\"retries\":0,\"status\":\"in_progress\",\"met\":1,\"attempts\":[{\"startedAt\":1798621376353,\"token\":\"vm-6db48256:20\",\"worker\":\"vm-6db48256\"}]}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('661e0c45f0fc9e2ec5c0','output:a','"[1000000000000000000000000000000,{}]"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('661e0c45f0fc9e2ec5c0','input','"null"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('661e0c45f0fc9e2ec5c0','todo:a','"{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798621376348,\"finishedAt\":1798621376353,\"token\":\"vm-6db48256:19\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('661e0c45f0fc9e2ec5c0','todo:c','"{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('661e0c45f0fc9e2ec5c0','journal:0','["{\"at\":1798621376337,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621376348,\"kind\":\"started\"}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-6db48256\",\"at\":1798621376348,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-6db48256\",\"at\":1798621376353,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"b\",\"worker\":\"vm-6db48256\",\"at\":1798621376353,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"gate\",\"done\":1}"]');
INSERT INTO "briefrun_checkpoint_fields" VALUES('0bdbf5a7ed3276ff1099','report:f:1','"{\"error\":\"ConnectionError: failure 1\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 57, in flaky\\n    raise ConnectionError(f\\\"failure {ctx.attempt}\\\")\\nConnectionError: failure 1\\n\",\"log\":[\"try 1\"]}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('0bdbf5a7ed3276ff1099','input','"null"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('0bdbf5a7ed3276ff1099','todo:f','"{\"reason\":\"backoff\",\"wait\":{\"due\":1798621406693,\"kind\":\"time\"},\"crashes\":0,\"retries\":0,\"status\":\"failed\",\"met\":0,\"error\":\"ConnectionError: failure 1\",\"attempts\":[{\"startedAt\":1798621376427,\"finishedAt\":1798621376437,\"token\":\"vm-6db48256:24\",\"outcome\":\"failed\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('0bdbf5a7ed3276ff1099','journal:0','["{\"at\":1798621376426,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621376427,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"f\",\"worker\":\"vm-6db48256\",\"at\":1798621376427,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"flaky\",\"done\":0}", "{\"nextAttemptAt\":1798621406693,\"total\":1,\"crashes\":0,\"worker\":\"vm-6db48256\",\"attempt\":1,\"retries\":0,\"step\":\"f\",\"reason\":\"backoff\",\"at\":1798621376437,\"done\":0,\"outcome\":\"failed\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"ConnectionError: failure 1\",\"tool\":\"flaky\"}"]');
INSERT INTO "briefrun_checkpoint_fields" VALUES('bddd5894148ec8957b2c','said:answer:0:plan','"2"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('bddd5894148ec8957b2c','input','"{\"task\":\"Tidy up.\",\"values\":null,\"history\":[],\"plan\":[],\"scratchpad\":\"\"}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('bddd5894148ec8957b2c','subtasks:answer:0','"[{\"id\": \"answer.1\", \"content\": \"Do it.\", \"status\": \"pending\", \"retries\": 0, \"doneWhen\": null}]"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('bddd5894148ec8957b2c','planned:answer:0','"1"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('bddd5894148ec8957b2c','todo:answer','"{\"crashes\":0,\"unanswered\":\"b440d7d6710f20aec58d70226865c05c0f97e644\",\"met\":0,\"wait\":{\"kind\":\"approval\",\"key\":\"Go ahead with this plan?\\n1. Do it.\"},\"reason\":\"waiting\",\"modelCalls\":1,\"attempts\":[{\"outcome\":\"waiting\",\"committed\":true,\"startedAt\":1798621377297,\"finishedAt\":1798621377503,\"token\":\"vm-6db48256:28\",\"writes\":4,\"worker\":\"vm-6db48256\"}],\"inputTokens\":10,\"retries\":0,\"status\":\"in_progress\",\"outputTokens\":5}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('bddd5894148ec8957b2c','said:answer:0:plan:0','"{\"role\":\"user\",\"content\":\"Tools:\\n- add_once: \\n- add_one: \\n- alone: \\n- async_charge: \\n- async_gate: \\n- echo: Return the value.\\n- fails_once_until: \\n- fails_until: \\n- flaky: \\n- fork: \\n- gate: Block until the gate is opened, cancelled or not. Returns the attempt''s number.\\n- gate_once: Block until the gate is opened, cancelled or not. Returns the attempt''s number.\\n- isolated_charge: Block until the gate is opened, cancelled or not. Returns the attempt''s number.\\n- isolated_flaky: \\n- isolated_gate: Block until the gate is opened, cancelled or not. Returns the attempt''s number.\\n- isolated_program: Run a program that ends when the gate is opened.\\n- isolated_secret: Be as careless with a secret as a tool can be.\\n- kill_own_process: \\n- odd: \\n- paced: \\n- program: Run a program that ends when the gate is opened.\\n- raises: \\n- raises_once: \\n- rotate_secret: \\n- stuck_in_a_pool: \\n- take_last: \\n- tell_the_key: \\n- three_at_a_time: \\n- use_a_pool: \\n- use_secret: Be as careless with a secret as a tool can be.\\n\\nTask:\\nTidy up.\",\"kind\":\"prompt\"}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('bddd5894148ec8957b2c','said:answer:0:plan:1','"{\"role\":\"assistant\",\"content\":\"{\\\"todos\\\": [{\\\"content\\\": \\\"Do it.\\\"}]}\",\"usage\":{\"inputTokens\":10,\"outputTokens\":5}}"');
INSERT INTO "briefrun_checkpoint_fields" VALUES('bddd5894148ec8957b2c','journal:0','["{\"at\":1798621377290,\"kind\":\"planned\",\"version\":2}", "{\"at\":1798621377297,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"answer\",\"worker\":\"vm-6db48256\",\"at\":1798621377297,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"kind\":\"noted\",\"at\":1798621377495,\"events\":[[\"plan_decision\", {\"id\": \"answer\", \"planned\": true}], [\"plan_created\", {\"id\": \"answer\", \"todos\": [{\"id\": \"1\", \"content\": \"Do it.\", \"status\": \"pending\", \"retries\": 0, \"doneWhen\": null}]}]]}", "{\"kind\":\"noted\",\"at\":1798621377502,\"events\":[[\"subtasks_added\", {\"parent\": \"answer\", \"todos\": [{\"id\": \"answer.1\", \"content\": \"Do it.\", \"status\": \"pending\", \"retries\": 0, \"doneWhen\": null}]}]]}", "{\"total\":1,\"crashes\":0,\"done\":0,\"attempt\":1,\"retries\":0,\"step\":\"answer\",\"reason\":\"waiting\",\"at\":1798621377503,\"worker\":\"vm-6db48256\",\"outcome\":\"waiting\",\"question\":\"Go ahead with this plan?\\n1. Do it.\",\"status\":\"in_progress\",\"kind\":\"todo\"}"]');
CREATE TABLE briefrun_checkpoints (
	run VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	header TEXT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "briefrun_checkpoints" VALUES('661e0c45f0fc9e2ec5c0',3,'"{\"total\":3,\"lastChange\":0,\"active\":1,\"phase\":\"active\",\"done\":1,\"id\":\"661e0c45f0fc9e2ec5c0\",\"plan\":\"13f99e0f23b8a322f11a9e27d2e303e087d2e16bcf56b008da561858ce0d5be5\",\"createdAt\":1798621376337,\"workflow\":\"gated\",\"checkpoint\":1000005,\"revision\":3,\"version\":1,\"result\":\"c\",\"size\":3}"');
INSERT INTO "briefrun_checkpoints" VALUES('0bdbf5a7ed3276ff1099',3,'"{\"total\":1,\"lastChange\":0,\"active\":1,\"phase\":\"active\",\"done\":0,\"id\":\"0bdbf5a7ed3276ff1099\",\"plan\":\"7a7b7c67a415ee08ee9e90e8d6e453d342f493f0aa5f92c4cf850efe5976ce56\",\"createdAt\":1798621376426,\"workflow\":\"job\",\"checkpoint\":1000006,\"revision\":3,\"version\":1,\"result\":\"f\",\"size\":1}"');
INSERT INTO "briefrun_checkpoints" VALUES('bddd5894148ec8957b2c',7,'"{\"lastChange\":0,\"active\":1,\"modelCalls\":1,\"workflow\":\"briefrun.ask\",\"result\":\"answer\",\"outputTokens\":5,\"revision\":7,\"phase\":\"active\",\"done\":0,\"tryOut\":true,\"createdAt\":1798621377290,\"plan\":\"aceee2911bf553744a8828df73404d1d448587e111a3e11ef7d84c301fdeb1d2\",\"waits\":{\"approval\":1},\"version\":2,\"checkpoint\":1000006,\"inputTokens\":10,\"total\":1,\"id\":\"bddd5894148ec8957b2c\",\"size\":1}"');
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('b7d6e711983f7ae52138066127cad04e');
CREATE TABLE briefrun_modes (
	name VARCHAR NOT NULL, 
	options TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "briefrun_modes" VALUES('careful','{"mode": "plan", "require_approval": true, "max_steps": 20, "max_turns": 50, "system": "", "planning_prompt": "", "allow_tools": null, "block_tools": [], "no_tools": false, "progress": true}');
CREATE TABLE briefrun_notes (
	workflow VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	brief_digest VARCHAR NOT NULL, 
	notes TEXT NOT NULL, 
	written_at DATETIME NOT NULL, 
	PRIMARY KEY (workflow, version, brief_digest)
);
CREATE TABLE briefrun_notices (
	id VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	channel VARCHAR NOT NULL, 
	target TEXT NOT NULL, 
	body TEXT NOT NULL, 
	state VARCHAR NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT, 
	error TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE briefrun_redis (
	id INTEGER NOT NULL, 
	counter BIGINT NOT NULL, 
	address VARCHAR, 
	worker_seen_at BIGINT NOT NULL, 
	pruned_before BIGINT NOT NULL, 
	restored_at BIGINT, 
	restored_runs INTEGER, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_redis" VALUES(1,1000006,'redis://127.0.0.1:21738/0 on vm, with the prefix briefrun',1798621378291,0,NULL,NULL);
CREATE TABLE briefrun_runs (
	id VARCHAR NOT NULL, 
	workflow VARCHAR NOT NULL, 
	version INTEGER NOT NULL, 
	"key" VARCHAR, 
	status VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	finished_at DATETIME NOT NULL, 
	summary TEXT NOT NULL, 
	details TEXT NOT NULL, 
	journal TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_runs" VALUES('4d095cc2087f1938daed','stored-brief',1,'archived','done',8,'2026-12-30 09:02:56.089000','2026-12-30 09:02:56.186000','{"run": "{\"lastChange\":17,\"active\":0,\"createdAt\":1798621376089,\"outcome\":\"done\",\"result\":\"$output\",\"size\":5,\"revision\":8,\"phase\":\"ended\",\"done\":5,\"workflow\":\"stored-brief\",\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"checkpoint\":1000002,\"finishedAt\":1798621376186,\"saved\":{\"revision\":1,\"change\":0,\"isArchived\":false,\"entries\":1},\"total\":4,\"id\":\"4d095cc2087f1938daed\",\"version\":1,\"key\":\"archived\"}", "input": "{\"word\":\"good\",\"times\":2}", "output:$output": "{\"joined\":[\"good\",\"mended\",null,2]}"}','{"output:last": "[\"good\",\"mended\",null,2]", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798621376135,\"finishedAt\":1798621376163,\"token\":\"vm-6db48256:1\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:$output": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798621376184,\"finishedAt\":1798621376186,\"token\":\"vm-6db48256:8\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "output:first": "\"good\"", "output:second": "\"mended\"", "todo:unmet": "{\"reason\":\"skipped\",\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798621376168,\"finishedAt\":1798621376180,\"token\":\"vm-6db48256:5\",\"outcome\":\"skipped\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:last": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":3,\"attempts\":[{\"startedAt\":1798621376180,\"finishedAt\":1798621376184,\"token\":\"vm-6db48256:7\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:second": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798621376163,\"finishedAt\":1798621376168,\"token\":\"vm-6db48256:3\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "output:unmet": "null"}','["{\"at\":1798621376089,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621376135,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-6db48256\",\"at\":1798621376135,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-6db48256\",\"at\":1798621376163,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-6db48256\",\"at\":1798621376163,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-6db48256\",\"at\":1798621376168,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"worker\":\"vm-6db48256\",\"at\":1798621376168,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"reason\":\"skipped\",\"at\":1798621376180,\"outcome\":\"skipped\",\"done\":3,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"worker\":\"vm-6db48256\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-6db48256\",\"at\":1798621376180,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":3}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-6db48256\",\"at\":1798621376184,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-6db48256\",\"at\":1798621376184,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-6db48256\",\"at\":1798621376186,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"done\":5}", "{\"total\":4,\"done\":5,\"at\":1798621376186,\"createdAt\":1798621376089,\"kind\":\"done\"}"]');
INSERT INTO "briefrun_runs" VALUES('97d230c3f480638e9b04','stored-brief',1,NULL,'failed',5,'2026-12-30 09:02:56.129000','2026-12-30 09:02:56.183000','{"run": "{\"lastChange\":0,\"active\":0,\"createdAt\":1798621376129,\"workflow\":\"stored-brief\",\"result\":\"$output\",\"size\":5,\"total\":4,\"id\":\"97d230c3f480638e9b04\",\"done\":1,\"revision\":5,\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"failedStep\":\"second\",\"version\":1,\"checkpoint\":1000002,\"phase\":\"ended\",\"outcome\":\"failed\",\"error\":\"OSError: bad is not fixed\",\"finishedAt\":1798621376183}", "input": "{\"word\":\"bad\",\"times\":2}"}','{"report:second:1": "{\"error\":\"OSError: bad is not fixed\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 65, in fails_until\\n    raise OSError(f\\\"{name} is not fixed\\\")\\nOSError: bad is not fixed\\n\",\"log\":[]}", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798621376141,\"finishedAt\":1798621376167,\"token\":\"vm-6db48256:2\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "output:first": "\"bad\"", "todo:second": "{\"reason\":\"retry_limit\",\"retries\":0,\"crashes\":0,\"status\":\"failed\",\"met\":1,\"error\":\"OSError: bad is not fixed\",\"attempts\":[{\"startedAt\":1798621376167,\"finishedAt\":1798621376172,\"token\":\"vm-6db48256:4\",\"outcome\":\"failed\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:last": "{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}"}','["{\"at\":1798621376129,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621376141,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-6db48256\",\"at\":1798621376141,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-6db48256\",\"at\":1798621376167,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-6db48256\",\"at\":1798621376167,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"reason\":\"retry_limit\",\"at\":1798621376172,\"done\":1,\"outcome\":\"failed\",\"worker\":\"vm-6db48256\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"OSError: bad is not fixed\",\"tool\":\"fails_until\"}", "{\"total\":4,\"done\":1,\"step\":\"second\",\"at\":1798621376183,\"createdAt\":1798621376129,\"kind\":\"failed\",\"error\":\"OSError: bad is not fixed\"}"]');
INSERT INTO "briefrun_runs" VALUES('8f4ea1bf00d0c5b5d148','gated',1,NULL,'cancelled',5,'2026-12-30 09:02:56.360000','2026-12-30 09:02:56.393000','{"run": "{\"cancel\":{},\"lastChange\":0,\"active\":0,\"createdAt\":1798621376360,\"outcome\":\"cancelled\",\"result\":\"c\",\"size\":3,\"revision\":5,\"id\":\"8f4ea1bf00d0c5b5d148\",\"done\":1,\"plan\":\"13f99e0f23b8a322f11a9e27d2e303e087d2e16bcf56b008da561858ce0d5be5\",\"version\":1,\"checkpoint\":1000004,\"phase\":\"ended\",\"total\":3,\"workflow\":\"gated\",\"finishedAt\":1798621376393}", "input": "null"}','{"todo:b": "{\"crashes\":0,\"reason\":\"cancelled\",\"status\":\"cancelled\",\"met\":1,\"retries\":0,\"attempts\":[{\"token\":\"vm-6db48256:22\",\"outcome\":\"cancelled\",\"finishedAt\":1798621376393,\"startedAt\":1798621376363,\"worker\":\"vm-6db48256\"}]}", "output:a": "[1000000000000000000000000000000,{}]", "todo:a": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798621376361,\"finishedAt\":1798621376363,\"token\":\"vm-6db48256:21\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:c": "{\"crashes\":0,\"status\":\"cancelled\",\"met\":1,\"retries\":0,\"reason\":\"cancelled\"}"}','["{\"at\":1798621376360,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621376361,\"kind\":\"started\"}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-6db48256\",\"at\":1798621376361,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-6db48256\",\"at\":1798621376363,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"b\",\"worker\":\"vm-6db48256\",\"at\":1798621376363,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"gate\",\"done\":1}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"b\",\"reason\":\"cancelled\",\"at\":1798621376393,\"outcome\":\"cancelled\",\"done\":1,\"status\":\"cancelled\",\"kind\":\"todo\",\"tool\":\"gate\",\"worker\":\"vm-6db48256\"}", "{\"total\":3,\"crashes\":0,\"retries\":0,\"step\":\"c\",\"reason\":\"cancelled\",\"at\":1798621376393,\"done\":1,\"status\":\"cancelled\",\"kind\":\"todo\"}", "{\"total\":3,\"done\":1,\"at\":1798621376393,\"createdAt\":1798621376360,\"kind\":\"cancelled\"}"]');
INSERT INTO "briefrun_runs" VALUES('72b450804815928988b7','stored-brief',1,'in Redis','done',8,'2026-12-30 09:02:56.259000','2026-12-30 09:02:56.296000','{"run": "{\"lastChange\":17,\"active\":0,\"createdAt\":1798621376259,\"outcome\":\"done\",\"result\":\"$output\",\"size\":5,\"revision\":8,\"phase\":\"ended\",\"done\":5,\"workflow\":\"stored-brief\",\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"checkpoint\":1000005,\"finishedAt\":1798621376296,\"saved\":{\"revision\":1,\"change\":0,\"isArchived\":false,\"entries\":1},\"total\":4,\"id\":\"72b450804815928988b7\",\"version\":1,\"key\":\"in Redis\"}", "input": "{\"word\":\"good\",\"times\":2}", "output:$output": "{\"joined\":[\"good\",\"mended\",null,2]}"}','{"output:last": "[\"good\",\"mended\",null,2]", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798621376275,\"finishedAt\":1798621376277,\"token\":\"vm-6db48256:10\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:$output": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798621376292,\"finishedAt\":1798621376296,\"token\":\"vm-6db48256:16\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "output:first": "\"good\"", "output:second": "\"mended\"", "todo:unmet": "{\"reason\":\"skipped\",\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798621376281,\"finishedAt\":1798621376286,\"token\":\"vm-6db48256:12\",\"outcome\":\"skipped\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:last": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":3,\"attempts\":[{\"startedAt\":1798621376286,\"finishedAt\":1798621376292,\"token\":\"vm-6db48256:14\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:second": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798621376277,\"finishedAt\":1798621376281,\"token\":\"vm-6db48256:11\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "output:unmet": "null"}','["{\"at\":1798621376259,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621376275,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-6db48256\",\"at\":1798621376275,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-6db48256\",\"at\":1798621376277,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-6db48256\",\"at\":1798621376277,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-6db48256\",\"at\":1798621376281,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"worker\":\"vm-6db48256\",\"at\":1798621376281,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"reason\":\"skipped\",\"at\":1798621376286,\"outcome\":\"skipped\",\"done\":3,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"worker\":\"vm-6db48256\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-6db48256\",\"at\":1798621376286,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":3}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-6db48256\",\"at\":1798621376292,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-6db48256\",\"at\":1798621376292,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-6db48256\",\"at\":1798621376296,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"done\":5}", "{\"total\":4,\"done\":5,\"at\":1798621376296,\"createdAt\":1798621376259,\"kind\":\"done\"}"]');
INSERT INTO "briefrun_runs" VALUES('d552e13078c79e2da7a6','stored-brief',1,NULL,'failed',5,'2026-12-30 09:02:56.280000','2026-12-30 09:02:56.297000','{"run": "{\"lastChange\":0,\"active\":0,\"createdAt\":1798621376280,\"workflow\":\"stored-brief\",\"result\":\"$output\",\"size\":5,\"total\":4,\"id\":\"d552e13078c79e2da7a6\",\"done\":1,\"revision\":5,\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"failedStep\":\"second\",\"version\":1,\"checkpoint\":1000005,\"phase\":\"ended\",\"outcome\":\"failed\",\"error\":\"OSError: bad is not fixed\",\"finishedAt\":1798621376297}", "input": "{\"word\":\"bad\",\"times\":2}"}','{"report:second:1": "{\"error\":\"OSError: bad is not fixed\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 65, in fails_until\\n    raise OSError(f\\\"{name} is not fixed\\\")\\nOSError: bad is not fixed\\n\",\"log\":[]}", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798621376286,\"finishedAt\":1798621376292,\"token\":\"vm-6db48256:13\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "output:first": "\"bad\"", "todo:second": "{\"reason\":\"retry_limit\",\"retries\":0,\"crashes\":0,\"status\":\"failed\",\"met\":1,\"error\":\"OSError: bad is not fixed\",\"attempts\":[{\"startedAt\":1798621376292,\"finishedAt\":1798621376296,\"token\":\"vm-6db48256:15\",\"outcome\":\"failed\",\"committed\":true,\"worker\":\"vm-6db48256\"}]}", "todo:last": "{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}"}','["{\"at\":1798621376280,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621376286,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-6db48256\",\"at\":1798621376286,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-6db48256\",\"at\":1798621376292,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-6db48256\",\"at\":1798621376292,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"reason\":\"retry_limit\",\"at\":1798621376296,\"done\":1,\"outcome\":\"failed\",\"worker\":\"vm-6db48256\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"OSError: bad is not fixed\",\"tool\":\"fails_until\"}", "{\"total\":4,\"done\":1,\"step\":\"second\",\"at\":1798621376297,\"createdAt\":1798621376280,\"kind\":\"failed\",\"error\":\"OSError: bad is not fixed\"}"]');
INSERT INTO "briefrun_runs" VALUES('6dbdc6638db2dc4f5414','briefrun.ask',1,NULL,'done',5,'2026-12-30 09:02:56.903000','2026-12-30 09:02:57.193000','{"run": "{\"lastChange\":0,\"active\":0,\"createdAt\":1798621376903,\"outcome\":\"done\",\"result\":\"answer\",\"outputTokens\":5,\"revision\":5,\"total\":1,\"phase\":\"ended\",\"done\":1,\"modelCalls\":1,\"tryOut\":true,\"plan\":\"34b44c4c9a0d368bf89ee4589ac160fbe5fe3e32379ca7da1d5dc3e57b49e185\",\"id\":\"6dbdc6638db2dc4f5414\",\"version\":1,\"checkpoint\":1000006,\"inputTokens\":10,\"finishedAt\":1798621377193,\"workflow\":\"briefrun.ask\",\"size\":1}", "input": "{\"task\":\"Hi.\",\"values\":null,\"history\":[],\"plan\":[],\"scratchpad\":\"\"}", "output:answer": "\"Hello.\""}','{"said:answer:0:1": "{\"role\":\"assistant\",\"content\":\"Hello.\",\"usage\":{\"inputTokens\":10,\"outputTokens\":5}}", "said:answer:0": "2", "said:answer:0:0": "{\"role\":\"user\",\"content\":\"Hi.\",\"kind\":\"prompt\"}", "todo:answer": "{\"crashes\":0,\"retries\":0,\"inputTokens\":10,\"modelCalls\":1,\"attempts\":[{\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798621376906,\"finishedAt\":1798621377193,\"token\":\"vm-6db48256:26\",\"writes\":2,\"worker\":\"vm-6db48256\"}],\"status\":\"done\",\"met\":0,\"outputTokens\":5}"}','["{\"at\":1798621376903,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798621376906,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"answer\",\"worker\":\"vm-6db48256\",\"at\":1798621376906,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"answer\",\"worker\":\"vm-6db48256\",\"at\":1798621377193,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"done\":1}", "{\"total\":1,\"done\":1,\"at\":1798621377193,\"createdAt\":1798621376903,\"modelCalls\":1,\"inputTokens\":10,\"kind\":\"done\",\"outputTokens\":5}"]');
CREATE TABLE briefrun_schedules (
	name VARCHAR NOT NULL, 
	spec TEXT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	applied BOOLEAN NOT NULL, 
	next_at BIGINT, 
	due_at BIGINT, 
	PRIMARY KEY (name)
);
CREATE TABLE briefrun_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT briefrun_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "briefrun_schema" VALUES('0006');
CREATE TABLE briefrun_session_fields (
	session VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (session, name)
);
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"said:chat"','"2"');
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"said:chat:0"','"{\"role\":\"user\",\"content\":\"Hi.\"}"');
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"said:chat:1"','"{\"role\":\"assistant\",\"content\":\"Hello.\"}"');
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"todos"','"[]"');
INSERT INTO "briefrun_session_fields" VALUES('chat:talk','"scratchpad"','"\"\""');
CREATE TABLE briefrun_standings (
	scope VARCHAR NOT NULL, 
	failing BOOLEAN NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (scope)
);
CREATE TABLE briefrun_successes (
	scope VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (scope, at)
);
CREATE TABLE briefrun_ticks (
	schedule VARCHAR NOT NULL, 
	at BIGINT NOT NULL, 
	kind VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	reason VARCHAR, 
	since BIGINT, 
	run VARCHAR, 
	concurrency INTEGER, 
	spec TEXT, 
	held_until BIGINT, 
	PRIMARY KEY (schedule, at)
);
CREATE TABLE briefrun_versions (
	workflow VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	digest VARCHAR NOT NULL, 
	document TEXT NOT NULL, 
	brief TEXT, 
	origin VARCHAR NOT NULL, 
	tools_fingerprint VARCHAR NOT NULL, 
	status VARCHAR NOT NULL, 
	promotion INTEGER, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (workflow, number), 
	CONSTRAINT one_version_per_content UNIQUE (workflow, digest), 
	CONSTRAINT one_version_per_promotion UNIQUE (workflow, promotion), 
	CONSTRAINT current_is_approved CHECK (promotion IS NULL OR status = 'approved')
);
INSERT INTO "briefrun_versions" VALUES('stored-brief',1,'ac0bec95a319cfa1fa9108e53cd36e7b387c88c5cfa255533d2c4ccdc4f45bc5','{"format": 1, "name": "stored-brief", "inputs": {"word": {"type": "string"}, "times": {"type": "integer", "default": 2}}, "steps": [{"id": "first", "content": "Begin.", "tool": "echo", "args": {"value": "{{ word }}"}}, {"id": "second", "content": "Wait for the disk.", "tool": "fails_until", "args": {"name": "{{ word }}"}, "retry": 0}, {"id": "unmet", "content": "Not today.", "tool": "echo", "when": "{{ times > 5 }}"}, {"id": "last", "content": "Join.", "tool": "echo", "args": {"value": ["{{ first }}", "{{ second }}", "{{ unmet }}", "{{ times }}"]}}], "output": {"joined": "{{ last }}"}}','# Stored brief

## Inputs
- word
- times (integer, default 2)

## Steps
1. Begin. `first = echo(value=word)`
2. Wait for the disk. `second = fails_until(name=word)`
   - retry: 0
3. Not today. `unmet = echo()`
   - when: `times > 5`
4. Join. `last = echo(value=[first, second, unmet, times])`

## Output
- joined: `last`
','brief','9a59ddc752a736cc9b4d4dc9be1c2ed0a26819cba40c3a045fb6d95cb0b13d38','approved',1,'2026-12-30 09:02:53.716938');
INSERT INTO "briefrun_versions" VALUES('gated',1,'bed3ef1e8c07c62407eb388fa2410b081c05c0f39d350eec1fed047a85bbee5c','{"format": 1, "name": "gated", "steps": [{"id": "a", "tool": "echo", "args": {"value": [1000000000000000000000000000000, {}]}}, {"id": "b", "tool": "gate", "args": {"name": "g"}}, {"id": "c", "tool": "echo", "args": {"value": "{{ [a, b] }}"}}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',2,'2026-12-30 09:02:56.314953');
INSERT INTO "briefrun_versions" VALUES('job',1,'467745eed4b550868a2b32087397fcb3da388334fe76e5d074bca8820930bb11','{"format": 1, "name": "job", "steps": [{"id": "f", "tool": "flaky", "args": {"failures": 1}, "retry": {"delay": 30}}]}',NULL,'file','7d994e9b9d38562a2e562418b792f87f9abdd64fee3123cf37eabd39bdf963ec','approved',1,'2026-12-30 09:02:56.407842');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',1,'b07e91fa940bd047adf8d690cb91ce5073b0e4adce3b33f776ba0087d1b0a75e','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "odd", "paced", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {"mode": "direct"}}]}',NULL,'file','901a1a30aec2bf0981abe6ad449bf7a4a7d8c0123703ab8756b3aabeaec0a88b','approved',NULL,'2026-12-30 09:02:56.894880');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',2,'b5b95f5a8846465424f46fbac061df649d56f5002571bb86237e15d6228405f5','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "odd", "paced", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {"requireApproval": true}}]}',NULL,'file','901a1a30aec2bf0981abe6ad449bf7a4a7d8c0123703ab8756b3aabeaec0a88b','approved',NULL,'2026-12-30 09:02:57.280852');
INSERT INTO "briefrun_versions" VALUES('agent',1,'710d5d05a018fde36864424dd0246c7050189e9720458c426258d1176f018051','{"format": 1, "name": "agent", "steps": [{"id": "think", "content": "Think.", "toolNames": ["echo", "gate"]}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',1,'2026-12-30 09:02:57.531737');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',3,'0340371dec2a2b3715b45c5937e79b0ca890d4f5479194b60408a682a705403e','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "odd", "paced", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {}}]}',NULL,'file','901a1a30aec2bf0981abe6ad449bf7a4a7d8c0123703ab8756b3aabeaec0a88b','approved',NULL,'2026-12-30 09:02:57.785352');
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
COMMIT;
