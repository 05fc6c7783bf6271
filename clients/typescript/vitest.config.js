export default {
  // The files share one stage.
  test: { fileParallelism: false, testTimeout: 60_000, hookTimeout: 60_000, execArgv: ["--expose-gc"] },
};
