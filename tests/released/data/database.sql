BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE commands (
	comment_id BIGINT NOT NULL, 
	login TEXT NOT NULL, 
	started_work BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (comment_id)
);
CREATE TABLE deliveries (
	guid TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (guid)
);
CREATE TABLE facets (
	kind TEXT NOT NULL, 
	value TEXT NOT NULL, 
	investigation_id INTEGER NOT NULL, 
	PRIMARY KEY (kind, value, investigation_id), 
	FOREIGN KEY(investigation_id) REFERENCES investigations (id)
);
INSERT INTO "facets" VALUES('key','pass:3028b0a9251ae6b4b4c8bfcd4b292dfa56fb33618b092d224e168f39ab4190ba',1);
INSERT INTO "facets" VALUES('verdict','fixed',1);
INSERT INTO "facets" VALUES('key','graph:c02a2a31d8353ea3add0c2e4530a5ccc6023b8e2dd7410bd0b3aabd8b3c416d3',1);
INSERT INTO "facets" VALUES('key','commit:0435e2c29645a745af0202346c1ffa6d5fe6adba4b01a27f567e9e5970062357',1);
INSERT INTO "facets" VALUES('target','llvm',1);
INSERT INTO "facets" VALUES('pass','FuseOps',1);
INSERT INTO "facets" VALUES('version','0.25.0',1);
INSERT INTO "facets" VALUES('target','llvm',2);
INSERT INTO "facets" VALUES('version','0.26.0',2);
INSERT INTO "facets" VALUES('verdict','regression',2);
INSERT INTO "facets" VALUES('key','signature:e906c82754891ac15ca9a6bd3a654fd41dc5dd23f46a7118649ffdab15a3b9b7',2);
INSERT INTO "facets" VALUES('verdict','needs-info',3);
INSERT INTO "facets" VALUES('verdict','retracted',4);
CREATE TABLE investigations (
	id INTEGER NOT NULL, 
	repository_id BIGINT NOT NULL, 
	repository TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	title TEXT NOT NULL, 
	author TEXT NOT NULL, 
	url TEXT NOT NULL, 
	open BOOLEAN NOT NULL, 
	report_digest TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	replacement TEXT NOT NULL, 
	"case" TEXT, 
	findings TEXT, 
	problem TEXT NOT NULL, 
	public BOOLEAN NOT NULL, 
	muted BOOLEAN NOT NULL, 
	retracted BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT one_per_issue UNIQUE (repository_id, number)
);
INSERT INTO "investigations" VALUES(1,1,'example/tvm',1,'TopK breaks Add','reporter','https://github.com/example/tvm/issues/1',1,'','fcb8b46c284cfa3308d70d67f6c3ea6b54be5435cb35860dd12227ea108f33ea','','{"title":"TopK breaks Add","is_bug_report":true,"programs":[{"source":"import tvm\nprint(\"as reported\")\n","argv":[],"env":{},"origin":"report","description":"the script in the report","changes":["Added the missing import of `tvm`."]}],"files":[{"name":"model.onnx","blob":{"sha256":"68d18a506016639d3a8274be1d740a81afb482ffbfad7e4c3e10a5a32fd04840","size":20},"link":"https://example.com/model.onnx"}],"symptom":{"kind":"exception","error_type":"TypeError","messages":["dtypes differ"],"signal":null,"output":"","from_report":true},"reported_version":"0.25","reported_target":"llvm","versions":[],"targets":[],"missing":[],"readings":[]}','{"verdict":"fixed","target":"llvm","runs":[{"version":"0.25.0","target":"llvm","outcome":"reproduced","summary":"TypeError: dtypes differ","obstacle":null,"signature":{"kind":"exception","type":"TypeError","message":"dtypes","place":"op.h:Infer","compile_time":false},"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"the log of the failing run","packages":{"onnx":"1.20.0"}},{"version":"0.26.0","target":"llvm","outcome":"passed","summary":"","obstacle":null,"signature":null,"community":false,"ported":true,"port_diff":"-old_name()\n+new_name()\n","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}},{"version":"0.27.0.post1","target":"llvm","outcome":"inconclusive","summary":"no module named scipy","obstacle":"package","signature":null,"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}}],"boundary":["0.25.0","0.26.0"],"reasons":[],"notes":["The report is on a newer build than any tested."],"program":{"source":"import tvm\nprint(\"as reported\")\n","argv":[],"env":{},"origin":"report","description":"the script in the report","changes":["Added the missing import of `tvm`."]},"expectation":{"symptom":{"kind":"exception","error_type":"TypeError","messages":["dtypes differ"],"signal":null,"output":"","from_report":true},"signatures":[{"kind":"exception","type":"TypeError","message":"dtypes","place":"op.h:Infer","compile_time":false}],"harmless":[]},"culprit":{"pass_name":"FuseOps","stage":null,"version":"0.25.0","evidence":"It passes without that pass.","before":"module before","after":"module after"},"bisection":{"direction":"fixed","releases":["0.25.0","0.26.0"],"steps":[{"label":"0123456 reverted on 0.26.0","outcome":"reproduced","summary":"TypeError: dtypes differ","seconds":2.5}],"commit":{"sha":"0123456789abcdef0123456789abcdef01234567","subject":"Cast the indices (#42)","pull_request":42},"suspects":[],"evidence":"Two cold runs confirm it.","confidence":null,"seconds":0.0},"minimized":{"version":"0.25.0","passes_on":"0.26.0","script":"import tvm  # the small case\n","regression_test":"def test_topk(): ...\n","test_location":"tests/python/relax/test_frontend_onnx.py","model":{"sha256":"68d18a506016639d3a8274be1d740a81afb482ffbfad7e4c3e10a5a32fd04840","size":20},"files":{},"graph_before":{"size":78,"operators":[],"edges":[]},"graph_after":{"size":2,"operators":["TopK","Add"],"edges":[[0,1]]},"lines_before":0,"lines_after":0,"reason":"It stopped at its time limit.","trials":0,"seconds":0.0},"tried":[{"change":"#7","sha":null,"outcome":"passed","summary":"The case passes with #7 applied.","steps":[{"label":"0123456 reverted on 0.26.0","outcome":"reproduced","summary":"TypeError: dtypes differ","seconds":2.5}]}]}','',0,0,0,1.79827579270028233525e+09,1.79827579270143580441e+09);
INSERT INTO "investigations" VALUES(2,1,'example/tvm',2,'A build broke','reporter','https://github.com/example/tvm/issues/2',1,'','fcb8b46c284cfa3308d70d67f6c3ea6b54be5435cb35860dd12227ea108f33ea','','{"title":"A build broke","is_bug_report":true,"programs":[{"source":"import tvm\nprint(\"as reported\")\n","argv":[],"env":{},"origin":"report","description":"the script in the report","changes":["Added the missing import of `tvm`."]}],"files":[{"name":"model.onnx","blob":{"sha256":"68d18a506016639d3a8274be1d740a81afb482ffbfad7e4c3e10a5a32fd04840","size":20},"link":"https://example.com/model.onnx"}],"symptom":{"kind":"exception","error_type":"TypeError","messages":["dtypes differ"],"signal":null,"output":"","from_report":true},"reported_version":"0.25","reported_target":"llvm","versions":[],"targets":[],"missing":[],"readings":[]}','{"verdict":"regression","target":"llvm","runs":[{"version":"0.25.0","target":"llvm","outcome":"passed","summary":"","obstacle":null,"signature":null,"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}},{"version":"0.26.0","target":"llvm","outcome":"reproduced","summary":"TypeError: dtypes differ","obstacle":null,"signature":{"kind":"exception","type":"TypeError","message":"dtypes","place":"op.h:Infer","compile_time":false},"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}}],"boundary":["0.25.0","0.26.0"],"reasons":[],"notes":[],"program":{"source":"import tvm\nprint(\"as reported\")\n","argv":[],"env":{},"origin":"report","description":"the script in the report","changes":["Added the missing import of `tvm`."]},"expectation":{"symptom":{"kind":null,"error_type":null,"messages":[],"signal":null,"output":"","from_report":false},"signatures":[],"harmless":[]},"culprit":{"pass_name":null,"stage":"the code generator","version":"0.26.0","evidence":"The error arises there.","before":"","after":""},"bisection":{"direction":"broke","releases":["0.25.0","0.26.0"],"steps":[],"commit":null,"suspects":[{"commit":{"sha":"0123456789abcdef0123456789abcdef01234567","subject":"Rewrite the simplifier (#42)","pull_request":42},"reason":"It holds the text of the error."}],"evidence":"No commit is confirmed.","confidence":null,"seconds":0.0},"minimized":null,"tried":[]}','',0,0,0,1.79827579271506881718e+09,1.79827579271549677845e+09);
INSERT INTO "investigations" VALUES(3,1,'example/tvm',3,'It fails','reporter','https://github.com/example/tvm/issues/3',1,'a7524ddfab5c7bc34234e123d5047554c092b99c7d106fda9a1ed063a506c2fc','9f0d06fdc845add9249ea5e0587f28e6f067917cbf9067d71e71657166b91364','','{"title":"It fails","is_bug_report":true,"programs":[],"files":[],"symptom":{"kind":null,"error_type":null,"messages":[],"signal":null,"output":"","from_report":false},"reported_version":null,"reported_target":"llvm","versions":[],"targets":[],"missing":["The report has no script. Please post one."],"readings":["The pasted module has two equal bindings."]}','{"verdict":"needs-info","target":"llvm","runs":[],"boundary":null,"reasons":["The report has no script. Please post one."],"notes":[],"program":null,"expectation":{"symptom":{"kind":null,"error_type":null,"messages":[],"signal":null,"output":"","from_report":false},"signatures":[],"harmless":[]},"culprit":null,"bisection":null,"minimized":null,"tried":[]}','',0,0,0,1.79827579272522187232e+09,1.7982757927256658077e+09);
INSERT INTO "investigations" VALUES(4,1,'example/tvm',4,'Called wrong','reporter','https://github.com/example/tvm/issues/4',1,'','fcb8b46c284cfa3308d70d67f6c3ea6b54be5435cb35860dd12227ea108f33ea','','{"title":"Called wrong","is_bug_report":true,"programs":[{"source":"import tvm\nprint(\"as reported\")\n","argv":[],"env":{},"origin":"report","description":"the script in the report","changes":["Added the missing import of `tvm`."]}],"files":[{"name":"model.onnx","blob":{"sha256":"68d18a506016639d3a8274be1d740a81afb482ffbfad7e4c3e10a5a32fd04840","size":20},"link":"https://example.com/model.onnx"}],"symptom":{"kind":"exception","error_type":"TypeError","messages":["dtypes differ"],"signal":null,"output":"","from_report":true},"reported_version":"0.25","reported_target":"llvm","versions":[],"targets":[],"missing":[],"readings":[]}','{"verdict":"fixed","target":"llvm","runs":[{"version":"0.25.0","target":"llvm","outcome":"reproduced","summary":"TypeError: dtypes differ","obstacle":null,"signature":{"kind":"exception","type":"TypeError","message":"dtypes","place":"op.h:Infer","compile_time":false},"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}},{"version":"0.26.0","target":"llvm","outcome":"passed","summary":"","obstacle":null,"signature":null,"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}},{"version":"0.27.0.post1","target":"llvm","outcome":"passed","summary":"","obstacle":null,"signature":null,"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}}],"boundary":["0.25.0","0.26.0"],"reasons":[],"notes":[],"program":null,"expectation":{"symptom":{"kind":null,"error_type":null,"messages":[],"signal":null,"output":"","from_report":false},"signatures":[],"harmless":[]},"culprit":null,"bisection":null,"minimized":null,"tried":[]}','',0,0,1,1.79827579273705267905e+09,1.79827579274425387381e+09);
CREATE TABLE jobs (
	id INTEGER NOT NULL, 
	repository_id BIGINT NOT NULL, 
	repository TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	lane TEXT NOT NULL, 
	priority INTEGER NOT NULL, 
	device TEXT NOT NULL, 
	payload TEXT NOT NULL, 
	command_id BIGINT, 
	charged_to TEXT, 
	state TEXT NOT NULL, 
	due_at DOUBLE NOT NULL, 
	lease TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	postponements INTEGER NOT NULL, 
	note TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	started_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "jobs" VALUES(1,1,'example/tvm',2,'minimize','minimize',1,'','{"order":{"stage":"minimize","case":{"title":"TopK breaks Add","is_bug_report":true,"programs":[{"source":"import tvm\nprint(\"as reported\")\n","argv":[],"env":{},"origin":"report","description":"the script in the report","changes":["Added the missing import of `tvm`."]}],"files":[{"name":"model.onnx","blob":{"sha256":"68d18a506016639d3a8274be1d740a81afb482ffbfad7e4c3e10a5a32fd04840","size":20},"link":"https://example.com/model.onnx"}],"symptom":{"kind":"exception","error_type":"TypeError","messages":["dtypes differ"],"signal":null,"output":"","from_report":true},"reported_version":"0.25","reported_target":"llvm","versions":[],"targets":[],"missing":[],"readings":[]},"findings":{"verdict":"regression","target":"llvm","runs":[{"version":"0.25.0","target":"llvm","outcome":"passed","summary":"","obstacle":null,"signature":null,"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}},{"version":"0.26.0","target":"llvm","outcome":"reproduced","summary":"TypeError: dtypes differ","obstacle":null,"signature":{"kind":"exception","type":"TypeError","message":"dtypes","place":"op.h:Infer","compile_time":false},"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}}],"boundary":["0.25.0","0.26.0"],"reasons":[],"notes":[],"program":{"source":"import tvm\nprint(\"as reported\")\n","argv":[],"env":{},"origin":"report","description":"the script in the report","changes":["Added the missing import of `tvm`."]},"expectation":{"symptom":{"kind":null,"error_type":null,"messages":[],"signal":null,"output":"","from_report":false},"signatures":[],"harmless":[]},"culprit":{"pass_name":null,"stage":"the code generator","version":"0.26.0","evidence":"The error arises there.","before":"","after":""},"bisection":{"direction":"broke","releases":["0.25.0","0.26.0"],"steps":[],"commit":null,"suspects":[{"commit":{"sha":"0123456789abcdef0123456789abcdef01234567","subject":"Rewrite the simplifier (#42)","pull_request":42},"reason":"It holds the text of the error."}],"evidence":"No commit is confirmed.","confidence":null,"seconds":0.0},"minimized":null,"tried":[]},"good":null,"bad":null,"change":null},"chain":true,"then":null,"new_releases":[],"verdict_before":null}',NULL,NULL,'waiting',1.79827579276076245312e+09,'',0,0,'',1.79827579276076579095e+09,NULL);
INSERT INTO "jobs" VALUES(2,1,'example/tvm',3,'intake','intake',0,'','{"title":"It fails","body":"It still does.","comments":[],"command":{"action":"bisect","versions":[],"targets":[],"good":"0.25.0","bad":null,"change":null,"reason":"","replacement":""}}',99,NULL,'waiting',1.79827579277473950389e+09,'',0,0,'',1.79827579277474164961e+09,NULL);
CREATE TABLE marks (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE retractions (
	id INTEGER NOT NULL, 
	investigation_id INTEGER NOT NULL, 
	login TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	findings TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(investigation_id) REFERENCES investigations (id)
);
INSERT INTO "retractions" VALUES(1,4,'maintainer','That is rounding.','{"verdict":"fixed","target":"llvm","runs":[{"version":"0.25.0","target":"llvm","outcome":"reproduced","summary":"TypeError: dtypes differ","obstacle":null,"signature":{"kind":"exception","type":"TypeError","message":"dtypes","place":"op.h:Infer","compile_time":false},"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}},{"version":"0.26.0","target":"llvm","outcome":"passed","summary":"","obstacle":null,"signature":null,"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}},{"version":"0.27.0.post1","target":"llvm","outcome":"passed","summary":"","obstacle":null,"signature":null,"community":false,"ported":false,"port_diff":"","compiled_only":false,"failures":0,"attempts":1,"seconds":0.0,"log":"","packages":{}}],"boundary":["0.25.0","0.26.0"],"reasons":[],"notes":[],"program":null,"expectation":{"symptom":{"kind":null,"error_type":null,"messages":[],"signal":null,"output":"","from_report":false},"signatures":[],"harmless":[]},"culprit":null,"bisection":null,"minimized":null,"tried":[]}',1.79827579275158286093e+09);
CREATE INDEX commands_by_login ON commands (login, created_at);
CREATE INDEX ix_deliveries_created_at ON deliveries (created_at);
CREATE INDEX jobs_by_age ON jobs (kind, created_at);
CREATE INDEX jobs_by_issue ON jobs (repository_id, number, state);
CREATE INDEX jobs_by_turn ON jobs (state, lane, priority, id);
CREATE INDEX ix_facets_investigation_id ON facets (investigation_id);
CREATE INDEX ix_retractions_investigation_id ON retractions (investigation_id);
COMMIT;
