//! Spark in local mode, on the Parquet tables.

use crate::interop::tables::assert_answers_the_manuals_queries;
use std::process::Command;
use test_support::Run;
use test_support::interop::installed;

const PACKAGES: [&str; 2] = ["pyspark==4.3.0", "py4j==0.10.9.9"];

#[test]
fn spark_agrees_with_report() {
    Command::new("java").arg("-version").succeeds();
    // PySpark has no wheel.
    let packages = installed("spark", &PACKAGES.join(" "), |folder| {
        let install = "-m pip install --quiet --no-deps --no-compile --target";
        Command::new("python3").args(install.split(' ')).arg(folder).args(PACKAGES).succeeds();
    });
    let engine = "import os; os.environ['SPARK_LOCAL_IP'] = '127.0.0.1'\n\
        from pyspark.sql import SparkSession\n\
        spark = SparkSession.builder.master('local').config('spark.ui.enabled', False).getOrCreate()\n\
        spark.read.parquet('tables').createTempView('slices')\n\
        rows = lambda query: spark.sql(query).collect()";
    assert_answers_the_manuals_queries(engine, packages.as_os_str());
}
