-- The tables and columns of an Nsight Systems export that debugcaps reads.
-- A global id is pid << 24 | tid. Both processes count their correlation ids from 1.
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds VALUES (1, 'cudaLaunchKernel_v7000'), (2, 'scale(float*)'), (3, 'scale'),
    (4, 'cudaMemcpyAsync_v3020'), (5, 'load'), (6, 'trainer');
CREATE TABLE TARGET_INFO_SESSION_START_TIME (utcEpochNs INTEGER);
INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1700000000000000000);
CREATE TABLE ThreadNames (nameId INTEGER, globalTid INTEGER);
INSERT INTO ThreadNames VALUES (6, 50 << 24 | 51);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId, returnValue);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (2000, 5000, 50 << 24 | 51, 1, 1, 0),
    (22000, 24000, 50 << 24 | 51, 2, 4, 0), (2000, 6000, 60 << 24 | 60, 1, 1, 0);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, streamId, correlationId, globalPid,
    demangledName, shortName, gridX, gridY, gridZ, blockX, blockY, blockZ);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (9000, 39000, 0, 7, 1, 50 << 24, 2, 3, 8, 1, 1, 64, 1, 1),
    (9000, 19000, 1, 7, 1, 60 << 24, 2, 3, 2, 1, 1, 64, 1, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, streamId, correlationId, globalPid,
    bytes, copyKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (40000, 46000, 0, 7, 2, 50 << 24, 4096, 2);
CREATE TABLE NVTX_EVENTS (start, end, eventType, text, textId, globalTid, domainId);
INSERT INTO NVTX_EVENTS VALUES (1000, 11000, 59, 'aten::mul, seq = 3', NULL, 50 << 24 | 51, 0),
    (5000, 30000, 60, NULL, 5, 50 << 24 | 51, 0), (12000, NULL, 34, 'ready', NULL, 50 << 24 | 51, 0);
