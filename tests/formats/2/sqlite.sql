BEGIN TRANSACTION;
CREATE TABLE briefrun_checkpoint_fields (
	run VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (run, name)
);
INSERT INTO "briefrun_checkpoint_fields" VALUES('0e95b74c2db11265c16a','*','{"todo:a": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798626122363,\"finishedAt\":1798626122366,\"token\":\"vm-22f4d1ca:19\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:c": "{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}", "todo:b": "{\"crashes\":0,\"retries\":0,\"status\":\"in_progress\",\"met\":1,\"attempts\":[{\"startedAt\":1798626122366,\"token\":\"vm-22f4d1ca:20\",\"worker\":\"vm-22f4d1ca\"}]}", "output:a": "[1000000000000000000000000000000,{}]", "input": "null", "journal:0": ["{\"at\":1798626122351,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626122363,\"kind\":\"started\"}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122363,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122366,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"b\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122366,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"gate\",\"done\":1}"]}');
INSERT INTO "briefrun_checkpoint_fields" VALUES('f6f1bcb3c8853c3d4302','*','{"report:f:1": "{\"error\":\"ConnectionError: failure 1\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 57, in flaky\\n    raise ConnectionError(f\\\"failure {ctx.attempt}\\\")\\nConnectionError: failure 1\\n\",\"log\":[\"try 1\"]}", "todo:f": "{\"reason\":\"backoff\",\"wait\":{\"due\":1798626153534,\"kind\":\"time\"},\"crashes\":0,\"retries\":0,\"status\":\"failed\",\"met\":0,\"error\":\"ConnectionError: failure 1\",\"attempts\":[{\"startedAt\":1798626122457,\"finishedAt\":1798626122464,\"token\":\"vm-22f4d1ca:24\",\"outcome\":\"failed\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "input": "null", "journal:0": ["{\"at\":1798626122454,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626122457,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"f\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122457,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"flaky\",\"done\":0}", "{\"nextAttemptAt\":1798626153534,\"total\":1,\"crashes\":0,\"worker\":\"vm-22f4d1ca\",\"attempt\":1,\"retries\":0,\"step\":\"f\",\"reason\":\"backoff\",\"at\":1798626122464,\"done\":0,\"outcome\":\"failed\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"ConnectionError: failure 1\",\"tool\":\"flaky\"}"]}');
CREATE TABLE briefrun_checkpoints (
	run VARCHAR NOT NULL, 
	revision INTEGER NOT NULL, 
	header TEXT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "briefrun_checkpoints" VALUES('0e95b74c2db11265c16a',3,'"{\"total\":3,\"active\":1,\"phase\":\"active\",\"done\":1,\"id\":\"0e95b74c2db11265c16a\",\"size\":3,\"plan\":\"13f99e0f23b8a322f11a9e27d2e303e087d2e16bcf56b008da561858ce0d5be5\",\"createdAt\":1798626122351,\"workflow\":\"gated\",\"checkpoint\":1000005,\"version\":1,\"revision\":3,\"result\":\"c\",\"isUnsaved\":true}"');
INSERT INTO "briefrun_checkpoints" VALUES('f6f1bcb3c8853c3d4302',3,'"{\"total\":1,\"active\":1,\"phase\":\"active\",\"done\":0,\"id\":\"f6f1bcb3c8853c3d4302\",\"size\":1,\"plan\":\"7a7b7c67a415ee08ee9e90e8d6e453d342f493f0aa5f92c4cf850efe5976ce56\",\"createdAt\":1798626122454,\"workflow\":\"job\",\"checkpoint\":1000005,\"version\":1,\"revision\":3,\"result\":\"f\",\"isUnsaved\":true}"');
CREATE TABLE briefrun_identity (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "briefrun_identity" VALUES('f0de8d6d7be533c92e4e51dc13fdb600');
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
INSERT INTO "briefrun_redis" VALUES(1,1000006,'redis://127.0.0.1:31983/0 on vm, with the prefix briefrun',1798626123904,0,NULL,NULL);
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
INSERT INTO "briefrun_runs" VALUES('386343226d917b97d6f0','stored-brief',1,'archived','done',8,'2026-12-30 10:22:01.992000','2026-12-30 10:22:02.149000','{"run": "{\"active\":0,\"createdAt\":1798626121992,\"outcome\":\"done\",\"result\":\"$output\",\"size\":5,\"revision\":8,\"phase\":\"ended\",\"done\":5,\"workflow\":\"stored-brief\",\"key\":\"archived\",\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"id\":\"386343226d917b97d6f0\",\"finishedAt\":1798626122149,\"saved\":{\"entry\":1,\"revision\":1,\"isArchived\":false},\"total\":4,\"checkpoint\":1000002,\"version\":1,\"isUnsaved\":true}", "input": "{\"word\":\"good\",\"times\":2}", "output:$output": "{\"joined\":[\"good\",\"mended\",null,2]}"}','{"output:second": "\"mended\"", "output:unmet": "null", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798626122062,\"finishedAt\":1798626122109,\"token\":\"vm-22f4d1ca:1\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:second": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798626122109,\"finishedAt\":1798626122128,\"token\":\"vm-22f4d1ca:4\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:$output": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798626122138,\"finishedAt\":1798626122149,\"token\":\"vm-22f4d1ca:8\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:last": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":3,\"attempts\":[{\"startedAt\":1798626122131,\"finishedAt\":1798626122138,\"token\":\"vm-22f4d1ca:7\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "output:first": "\"good\"", "todo:unmet": "{\"reason\":\"skipped\",\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798626122128,\"finishedAt\":1798626122131,\"token\":\"vm-22f4d1ca:5\",\"outcome\":\"skipped\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "output:last": "[\"good\",\"mended\",null,2]"}','["{\"at\":1798626121992,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626122062,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122062,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122109,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122109,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122128,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122128,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"reason\":\"skipped\",\"at\":1798626122131,\"outcome\":\"skipped\",\"done\":3,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"worker\":\"vm-22f4d1ca\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122131,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":3}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122138,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122138,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122149,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"done\":5}", "{\"total\":4,\"done\":5,\"at\":1798626122149,\"createdAt\":1798626121992,\"kind\":\"done\"}"]');
INSERT INTO "briefrun_runs" VALUES('859f5d2ff1269f05cadc','stored-brief',1,NULL,'failed',5,'2026-12-30 10:22:02.052000','2026-12-30 10:22:02.136000','{"run": "{\"active\":0,\"createdAt\":1798626122052,\"outcome\":\"failed\",\"result\":\"$output\",\"size\":5,\"revision\":5,\"failedStep\":\"second\",\"done\":1,\"total\":4,\"version\":1,\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"workflow\":\"stored-brief\",\"finishedAt\":1798626122136,\"checkpoint\":1000002,\"phase\":\"ended\",\"id\":\"859f5d2ff1269f05cadc\",\"error\":\"OSError: bad is not fixed\",\"isUnsaved\":true}", "input": "{\"word\":\"bad\",\"times\":2}"}','{"report:second:1": "{\"error\":\"OSError: bad is not fixed\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 65, in fails_until\\n    raise OSError(f\\\"{name} is not fixed\\\")\\nOSError: bad is not fixed\\n\",\"log\":[]}", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798626122072,\"finishedAt\":1798626122118,\"token\":\"vm-22f4d1ca:2\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:second": "{\"reason\":\"retry_limit\",\"retries\":0,\"crashes\":0,\"status\":\"failed\",\"met\":1,\"error\":\"OSError: bad is not fixed\",\"attempts\":[{\"startedAt\":1798626122118,\"finishedAt\":1798626122128,\"token\":\"vm-22f4d1ca:3\",\"outcome\":\"failed\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:last": "{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}", "output:first": "\"bad\""}','["{\"at\":1798626122052,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626122072,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122072,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122118,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122118,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"reason\":\"retry_limit\",\"at\":1798626122128,\"done\":1,\"outcome\":\"failed\",\"worker\":\"vm-22f4d1ca\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"OSError: bad is not fixed\",\"tool\":\"fails_until\"}", "{\"total\":4,\"done\":1,\"step\":\"second\",\"at\":1798626122136,\"createdAt\":1798626122052,\"kind\":\"failed\",\"error\":\"OSError: bad is not fixed\"}"]');
INSERT INTO "briefrun_runs" VALUES('7637561da38b3fffb625','gated',1,NULL,'cancelled',5,'2026-12-30 10:22:02.376000','2026-12-30 10:22:02.420000','{"run": "{\"cancel\":{},\"active\":0,\"createdAt\":1798626122376,\"workflow\":\"gated\",\"result\":\"c\",\"size\":3,\"revision\":5,\"phase\":\"ended\",\"done\":1,\"plan\":\"13f99e0f23b8a322f11a9e27d2e303e087d2e16bcf56b008da561858ce0d5be5\",\"total\":3,\"finishedAt\":1798626122420,\"checkpoint\":1000004,\"id\":\"7637561da38b3fffb625\",\"outcome\":\"cancelled\",\"version\":1,\"isUnsaved\":true}", "input": "null"}','{"todo:a": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798626122381,\"finishedAt\":1798626122383,\"token\":\"vm-22f4d1ca:21\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:c": "{\"crashes\":0,\"status\":\"cancelled\",\"met\":1,\"retries\":0,\"reason\":\"cancelled\"}", "todo:b": "{\"crashes\":0,\"reason\":\"cancelled\",\"status\":\"cancelled\",\"met\":1,\"retries\":0,\"attempts\":[{\"token\":\"vm-22f4d1ca:22\",\"outcome\":\"cancelled\",\"finishedAt\":1798626122420,\"startedAt\":1798626122383,\"worker\":\"vm-22f4d1ca\"}]}", "output:a": "[1000000000000000000000000000000,{}]"}','["{\"at\":1798626122376,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626122381,\"kind\":\"started\"}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122381,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"a\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122383,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"b\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122383,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"gate\",\"done\":1}", "{\"total\":3,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"b\",\"reason\":\"cancelled\",\"at\":1798626122420,\"outcome\":\"cancelled\",\"done\":1,\"status\":\"cancelled\",\"kind\":\"todo\",\"tool\":\"gate\",\"worker\":\"vm-22f4d1ca\"}", "{\"total\":3,\"crashes\":0,\"retries\":0,\"step\":\"c\",\"reason\":\"cancelled\",\"at\":1798626122420,\"done\":1,\"status\":\"cancelled\",\"kind\":\"todo\"}", "{\"total\":3,\"done\":1,\"at\":1798626122420,\"createdAt\":1798626122376,\"kind\":\"cancelled\"}"]');
INSERT INTO "briefrun_runs" VALUES('8086c01232b2dc30a3bf','stored-brief',1,'in Redis','done',8,'2026-12-30 10:22:02.228000','2026-12-30 10:22:02.300000','{"run": "{\"active\":0,\"createdAt\":1798626122228,\"outcome\":\"done\",\"result\":\"$output\",\"size\":5,\"revision\":8,\"phase\":\"ended\",\"done\":5,\"workflow\":\"stored-brief\",\"key\":\"in Redis\",\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"id\":\"8086c01232b2dc30a3bf\",\"finishedAt\":1798626122300,\"saved\":{\"entry\":1,\"revision\":1,\"isArchived\":false},\"total\":4,\"checkpoint\":1000005,\"version\":1,\"isUnsaved\":true}", "input": "{\"word\":\"good\",\"times\":2}", "output:$output": "{\"joined\":[\"good\",\"mended\",null,2]}"}','{"output:second": "\"mended\"", "output:unmet": "null", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798626122261,\"finishedAt\":1798626122264,\"token\":\"vm-22f4d1ca:10\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:second": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798626122264,\"finishedAt\":1798626122273,\"token\":\"vm-22f4d1ca:11\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:$output": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798626122284,\"finishedAt\":1798626122300,\"token\":\"vm-22f4d1ca:16\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:last": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":3,\"attempts\":[{\"startedAt\":1798626122280,\"finishedAt\":1798626122284,\"token\":\"vm-22f4d1ca:14\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "output:first": "\"good\"", "todo:unmet": "{\"reason\":\"skipped\",\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":1,\"attempts\":[{\"startedAt\":1798626122273,\"finishedAt\":1798626122280,\"token\":\"vm-22f4d1ca:12\",\"outcome\":\"skipped\",\"harmless\":true,\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "output:last": "[\"good\",\"mended\",null,2]"}','["{\"at\":1798626122228,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626122261,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122261,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122264,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122264,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122273,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122273,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":2}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"unmet\",\"reason\":\"skipped\",\"at\":1798626122280,\"outcome\":\"skipped\",\"done\":3,\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"worker\":\"vm-22f4d1ca\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122280,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":3}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"last\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122284,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122284,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":4}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"$output\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122300,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"done\":5}", "{\"total\":4,\"done\":5,\"at\":1798626122300,\"createdAt\":1798626122228,\"kind\":\"done\"}"]');
INSERT INTO "briefrun_runs" VALUES('424117120eb3bea876a5','stored-brief',1,NULL,'failed',5,'2026-12-30 10:22:02.272000','2026-12-30 10:22:02.300000','{"run": "{\"active\":0,\"createdAt\":1798626122272,\"outcome\":\"failed\",\"result\":\"$output\",\"size\":5,\"revision\":5,\"failedStep\":\"second\",\"done\":1,\"total\":4,\"version\":1,\"plan\":\"4f6bd987b32b11ab46230d4ee6d235faf5714d3ce1d27a544a4c4408689a93c7\",\"workflow\":\"stored-brief\",\"finishedAt\":1798626122300,\"checkpoint\":1000005,\"phase\":\"ended\",\"id\":\"424117120eb3bea876a5\",\"error\":\"OSError: bad is not fixed\",\"isUnsaved\":true}", "input": "{\"word\":\"bad\",\"times\":2}"}','{"report:second:1": "{\"error\":\"OSError: bad is not fixed\",\"traceback\":\"Traceback (most recent call last):\\n  File \\\"/jobs/tools.py\\\", line 65, in fails_until\\n    raise OSError(f\\\"{name} is not fixed\\\")\\nOSError: bad is not fixed\\n\",\"log\":[]}", "todo:first": "{\"retries\":0,\"crashes\":0,\"status\":\"done\",\"met\":0,\"attempts\":[{\"startedAt\":1798626122278,\"finishedAt\":1798626122284,\"token\":\"vm-22f4d1ca:13\",\"outcome\":\"done\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:second": "{\"reason\":\"retry_limit\",\"retries\":0,\"crashes\":0,\"status\":\"failed\",\"met\":1,\"error\":\"OSError: bad is not fixed\",\"attempts\":[{\"startedAt\":1798626122284,\"finishedAt\":1798626122296,\"token\":\"vm-22f4d1ca:15\",\"outcome\":\"failed\",\"committed\":true,\"worker\":\"vm-22f4d1ca\"}]}", "todo:last": "{\"status\":\"pending\",\"retries\":0,\"crashes\":0,\"met\":1}", "output:first": "\"bad\""}','["{\"at\":1798626122272,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626122278,\"kind\":\"started\"}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122278,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":0}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"first\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122284,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"tool\":\"echo\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122284,\"status\":\"in_progress\",\"kind\":\"todo\",\"tool\":\"fails_until\",\"done\":1}", "{\"total\":4,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"second\",\"reason\":\"retry_limit\",\"at\":1798626122296,\"done\":1,\"outcome\":\"failed\",\"worker\":\"vm-22f4d1ca\",\"status\":\"failed\",\"kind\":\"todo\",\"error\":\"OSError: bad is not fixed\",\"tool\":\"fails_until\"}", "{\"total\":4,\"done\":1,\"step\":\"second\",\"at\":1798626122300,\"createdAt\":1798626122272,\"kind\":\"failed\",\"error\":\"OSError: bad is not fixed\"}"]');
INSERT INTO "briefrun_runs" VALUES('ce8bb09ec0dedbad4caa','briefrun.ask',1,NULL,'done',5,'2026-12-30 10:22:02.970000','2026-12-30 10:22:03.598000','{"run": "{\"active\":0,\"createdAt\":1798626122970,\"outcome\":\"done\",\"result\":\"answer\",\"size\":1,\"total\":1,\"revision\":5,\"outputTokens\":5,\"id\":\"ce8bb09ec0dedbad4caa\",\"done\":1,\"tryOut\":true,\"modelCalls\":1,\"plan\":\"34b44c4c9a0d368bf89ee4589ac160fbe5fe3e32379ca7da1d5dc3e57b49e185\",\"finishedAt\":1798626123598,\"version\":1,\"checkpoint\":1000006,\"inputTokens\":10,\"phase\":\"ended\",\"workflow\":\"briefrun.ask\",\"isUnsaved\":true}", "input": "{\"task\":\"Hi.\",\"values\":null,\"history\":[],\"plan\":[],\"scratchpad\":\"\"}", "output:answer": "\"Hello.\""}','{"todo:answer": "{\"crashes\":0,\"retries\":0,\"inputTokens\":10,\"modelCalls\":1,\"attempts\":[{\"outcome\":\"done\",\"committed\":true,\"startedAt\":1798626122980,\"finishedAt\":1798626123598,\"token\":\"vm-22f4d1ca:26\",\"writes\":2,\"worker\":\"vm-22f4d1ca\"}],\"status\":\"done\",\"met\":0,\"outputTokens\":5}", "said:answer:0:1": "{\"role\":\"assistant\",\"content\":\"Hello.\",\"usage\":{\"inputTokens\":10,\"outputTokens\":5}}", "said:answer:0:0": "{\"role\":\"user\",\"content\":\"Hi.\",\"kind\":\"prompt\"}", "said:answer:0": "2"}','["{\"at\":1798626122970,\"kind\":\"planned\",\"version\":1}", "{\"at\":1798626122980,\"kind\":\"started\"}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"answer\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626122980,\"status\":\"in_progress\",\"kind\":\"todo\",\"done\":0}", "{\"total\":1,\"crashes\":0,\"attempt\":1,\"retries\":0,\"step\":\"answer\",\"worker\":\"vm-22f4d1ca\",\"at\":1798626123598,\"outcome\":\"done\",\"status\":\"done\",\"kind\":\"todo\",\"done\":1}", "{\"total\":1,\"done\":1,\"at\":1798626123598,\"createdAt\":1798626122970,\"modelCalls\":1,\"inputTokens\":10,\"kind\":\"done\",\"outputTokens\":5}"]');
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
','brief','9a59ddc752a736cc9b4d4dc9be1c2ed0a26819cba40c3a045fb6d95cb0b13d38','approved',1,'2026-12-30 10:21:59.439634');
INSERT INTO "briefrun_versions" VALUES('gated',1,'bed3ef1e8c07c62407eb388fa2410b081c05c0f39d350eec1fed047a85bbee5c','{"format": 1, "name": "gated", "steps": [{"id": "a", "tool": "echo", "args": {"value": [1000000000000000000000000000000, {}]}}, {"id": "b", "tool": "gate", "args": {"name": "g"}}, {"id": "c", "tool": "echo", "args": {"value": "{{ [a, b] }}"}}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',2,'2026-12-30 10:22:02.326320');
INSERT INTO "briefrun_versions" VALUES('job',1,'467745eed4b550868a2b32087397fcb3da388334fe76e5d074bca8820930bb11','{"format": 1, "name": "job", "steps": [{"id": "f", "tool": "flaky", "args": {"failures": 1}, "retry": {"delay": 30}}]}',NULL,'file','7d994e9b9d38562a2e562418b792f87f9abdd64fee3123cf37eabd39bdf963ec','approved',1,'2026-12-30 10:22:02.447658');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',1,'b07e91fa940bd047adf8d690cb91ce5073b0e4adce3b33f776ba0087d1b0a75e','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "odd", "paced", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {"mode": "direct"}}]}',NULL,'file','901a1a30aec2bf0981abe6ad449bf7a4a7d8c0123703ab8756b3aabeaec0a88b','approved',NULL,'2026-12-30 10:22:02.954811');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',2,'b5b95f5a8846465424f46fbac061df649d56f5002571bb86237e15d6228405f5','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "odd", "paced", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {"requireApproval": true}}]}',NULL,'file','901a1a30aec2bf0981abe6ad449bf7a4a7d8c0123703ab8756b3aabeaec0a88b','approved',NULL,'2026-12-30 10:22:03.716542');
INSERT INTO "briefrun_versions" VALUES('agent',1,'710d5d05a018fde36864424dd0246c7050189e9720458c426258d1176f018051','{"format": 1, "name": "agent", "steps": [{"id": "think", "content": "Think.", "toolNames": ["echo", "gate"]}]}',NULL,'file','5c46fc97885ac5fce3599d68e7d062534383e1496070495008838836a15feb15','approved',1,'2026-12-30 10:22:03.857945');
INSERT INTO "briefrun_versions" VALUES('briefrun.ask',3,'0340371dec2a2b3715b45c5937e79b0ca890d4f5479194b60408a682a705403e','{"format": 1, "name": "briefrun.ask", "toolNames": ["add_once", "add_one", "alone", "async_charge", "async_gate", "echo", "fails_once_until", "fails_until", "flaky", "fork", "gate", "gate_once", "isolated_charge", "isolated_flaky", "isolated_gate", "isolated_program", "isolated_secret", "kill_own_process", "odd", "paced", "program", "raises", "raises_once", "rotate_secret", "stuck_in_a_pool", "take_last", "tell_the_key", "three_at_a_time", "use_a_pool", "use_secret"], "inputs": {"task": {"type": "string", "pattern": "\\S"}, "values": {"type": "object", "default": null}, "history": {"type": "array", "default": []}, "plan": {"type": "array", "default": []}, "scratchpad": {"type": "string", "default": ""}}, "steps": [{"id": "answer", "content": "Do the task.", "maxTurns": 50, "planning": {}}]}',NULL,'file','901a1a30aec2bf0981abe6ad449bf7a4a7d8c0123703ab8756b3aabeaec0a88b','approved',NULL,'2026-12-30 10:22:03.923040');
CREATE INDEX runs_by_key ON briefrun_runs (workflow, "key");
CREATE INDEX runs_by_end ON briefrun_runs (finished_at);
CREATE INDEX runs_by_age ON briefrun_runs (created_at, id);
CREATE INDEX schedules_by_due ON briefrun_schedules (due_at);
CREATE INDEX ticks_by_state ON briefrun_ticks (schedule, state, kind, at);
CREATE INDEX ticks_by_time ON briefrun_ticks (state, at);
CREATE INDEX notices_by_state ON briefrun_notices (state, at);
CREATE INDEX notices_by_due ON briefrun_notices (due_at);
CREATE INDEX runs_by_workflow ON briefrun_runs (workflow, created_at, id);
CREATE INDEX runs_by_status ON briefrun_runs (status, created_at, id);
CREATE INDEX runs_by_outcome ON briefrun_runs (workflow, status, created_at, id);
CREATE INDEX runs_by_version ON briefrun_runs (workflow, version, created_at, id);
COMMIT;
