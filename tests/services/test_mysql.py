"""The mysql states and functions, with Debian's MariaDB."""

import subprocess

import pytest

pytestmark = pytest.mark.bed("with-packages", "mariadb-server", "--")

ODD = "o'd\"d`\\ #;é"


@pytest.fixture(scope="module")
def server():
    subprocess.run(["install", "-d", "-o", "mysql", "/run/mysqld"], check=True)
    daemon = subprocess.Popen(["mariadbd", "--user=mysql", "--skip-networking"], stderr=subprocess.PIPE, text=True)
    assert any("ready for connections" in line for line in daemon.stderr)
    yield
    daemon.kill()
    daemon.wait()


def test_a_server_that_is_not_running_is_assumed_in_a_dry_run(box):
    state = {"name": "shop", "connection_unix_socket": box.path("none")}
    assert box.state("mysql_database.present", test=True, **state)["result"] is None
    assert "2002" in box.state("mysql_database.present", **state)["comment"]


def test_an_account_logs_in_as_declared(box, server):
    assert "no password" in box.state("mysql_user.present", name=ODD)["comment"]
    box.converges("mysql_user.present", name=ODD, password=ODD + "1")
    assert [box.call("mysql.verify_login", ODD, ODD + end) for end in "12"] == [True, False]
    box.call("mysql.plugin_add", "ed25519", "auth_ed25519")
    box.converges("mysql_user.present", name=ODD, password="orchid", auth_plugin="ed25519")
    box.converges("mysql_user.present", name=ODD, password_hash="*" + "A" * 40)
    box.converges("mysql_user.present", name=ODD, allow_passwordless=True, unix_socket=True)
    box.converges("mysql_user.present", name=ODD, allow_passwordless=True)
    box.converges("mysql_user.absent", name=ODD)
    assert box.state("mysql_user.present", name="root", unix_socket=True)["changes"] == {}


def test_an_administrator_changes_the_password_that_it_connects_with(box, server):
    box.call("mysql.user_create", "admin", "localhost", "tulip")
    box.converges("mysql_grants.present", name="g", grant="all", database="*.*", user="admin", grant_option=True)
    box.converges(
        "mysql_user.present", name="admin", password="orchid", connection_user="admin", connection_pass="tulip"
    )
    box.options["mysql.default_file"] = box.write("my.cnf", "[client]\nuser=admin\npassword=orchid\n")
    assert box.call("mysql.query", "mysql", "select user()")["results"] == [["admin@localhost"]]


def test_databases_queries_and_grants(box, server):
    box.converges("mysql_database.present", name=ODD, character_set="utf8")
    box.converges("mysql_database.present", name=ODD, collate="latin1_bin")
    box.converges("mysql_database.absent", name=ODD)
    box.call("mysql.db_create", "my_shop")
    box.tree("schema.sql", "create table t (a text, b text);\ninsert into t values ('x\\ty', null); -- done")
    assert box.call("mysql.file_query", "my_shop", "salt://schema.sql")["rows affected"] == 1
    assert box.call("mysql.query", "my_shop", "select * from t where false")["results"] == []
    box.converges(
        "mysql_query.run",
        name="q",
        database="my_shop",
        query="select * from t",
        output=box.path("out"),
        overwrite=False,
    )
    assert box.read("out") == "a:x\ty\nb:None\n"
    grant = {"name": "g", "user": "kim", "database": "my_shop.*"}
    assert "kim@localhost does not exist" in box.state("mysql_grants.present", grant="select", **grant)["comment"]
    box.call("mysql.user_create", "kim", password="tulip")
    box.converges("mysql_grants.present", grant="insert,Select", ssl_option=[{"SSL": True}], **grant)
    box.converges("mysql_grants.present", grant="all privileges", grant_option=True, **grant)
    box.converges("mysql_grants.present", grant="update, select", revoke_first=True, **grant)
    box.converges("mysql_grants.absent", grant="update, delete", **grant)
    assert box.call("mysql.user_grants", "kim") == [
        "GRANT USAGE ON *.* TO `kim`@`localhost` REQUIRE SSL",
        "GRANT SELECT ON `my\\_shop`.* TO `kim`@`localhost`",
    ]
    box.converges("mysql_grants.present", **{**grant, "database": "my_shop.t"}, grant="select (b, a), insert")
    box.converges("mysql_grants.present", **{**grant, "database": "*.*"}, grant="replication client")
    assert "not a privilege" in box.state("mysql_grants.present", grant="select; drop", **grant)["comment"]


def test_the_functions(box, server):
    box.tree("row.sql", "create table t (a int) engine=MyISAM; insert into t values (7);")
    box.check(r"""
        mysql.version => ~ MariaDB
        mysql.status => {Uptime: ~ ^\d+$, ...}
        mysql.showvariables => [{Variable_name: skip_networking, Value: 'ON'}, ...]
        mysql.showglobal => [{Variable_name: skip_networking, Value: 'ON'}, ...]
        mysql.processlist => [{Info: SHOW FULL PROCESSLIST, ...}, ...]
        mysql.get_master_status => []
        mysql.get_slave_status => []
        mysql.slave_lag => -1
        mysql.plugin_add BLACKHOLE ha_blackhole
        mysql.plugins_list => [{name: BLACKHOLE, status: ACTIVE}, ...]
        mysql.plugin_remove BLACKHOLE => true
        mysql.plugin_status BLACKHOLE => ''

        mysql.db_create stock
        mysql.db_list => [mysql, stock, ...]
        mysql.alter_db stock latin1 latin1_bin => true
        mysql.db_get stock => {character_set: latin1, collate: latin1_bin}
        state mysql_query.run_file name=q database=stock query_file=salt://row.sql => {result: true, ...}
        $ mariadb -Ne 'select a from stock.t' => 7
        mysql.db_tables stock => [t]
        mysql.db_check stock => ~ "Op": "check".*"OK"
        mysql.db_repair stock t => ~ "Op": "repair".*"OK"
        mysql.db_optimize stock => ~ "Op": "optimize".*"status"

        mysql.user_create lee password=tulip
        mysql.user_list => [{User: lee, Host: localhost}, ...]
        mysql.user_chpass lee password=orchid => true
        mysql.user_exists lee password=tulip => false
        mysql.user_exists lee password=orchid => true
        mysql.grant_add select stock.* lee => true
        $ mariadb -u lee -porchid -Ne 'select a from stock.t' => 7
        mysql.grant_exists select stock.* lee => true
        mysql.grant_revoke select stock.* lee => true
        mysql.grant_exists select stock.* lee => false
        mysql.user_info lee => {User: lee, Super_priv: N, ...}
        mysql.user_remove lee => true
        mysql.user_info lee => false
        mysql.db_remove mysql => ! the server needs
        mysql.db_remove stock => true
        mysql.db_exists stock => false
    """)
