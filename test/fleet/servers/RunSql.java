import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs a file of Flink SQL on a cluster inside this process, as `sql-client.sh -f` would on a real one. */
public class RunSql {
    private static final Pattern SET = Pattern.compile("SET '(.+)' = '(.+)'");

    public static void main(String[] args) throws Exception {
        Configuration config = new Configuration();
        config.setString("parallelism.default", "2");
        config.setString("rest.bind-port", "0");
        for (String key : new String[] {
            "rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
            "taskmanager.host", "taskmanager.bind-host"
        }) {
            config.setString(key, "127.0.0.1");
        }
        TableEnvironment tables = TableEnvironment.create(config);

        String script = Files.readString(Path.of(args[0])).replaceAll("(?m)^--.*$", "");
        for (String statement : script.strip().split(";\\s*")) {
            Matcher set = SET.matcher(statement);
            if (set.matches()) {
                tables.getConfig().set(set.group(1), set.group(2));
            } else {
                tables.executeSql(statement).await();
            }
        }
    }
}
