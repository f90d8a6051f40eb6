// Runs Kafka's command-line tools one after another in one JVM, which saves a second or two on each.
// A line of input is a class and its arguments, split by tabs. The reply is the tool's output, a NUL and its exit code.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import org.apache.kafka.common.utils.internals.Exit;

public class ToolHost {
  static final class Exited extends Error {}

  /** Stands in for the -D flag that a tool would be started with. */
  public static final class SetProperty {
    public static void main(String[] args) {
      System.setProperty(args[0], args[1]);
    }
  }

  static Integer exitCode;

  public static void main(String[] args) throws Exception {
    Exit.setExitProcedure((code, message) -> {
      // A tool may catch this and exit again, which a real exit would not let it do.
      if (exitCode == null) exitCode = code;
      throw new Exited();
    });
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      var words = line.split("\t");
      exitCode = null;
      try {
        var main = Class.forName(words[0]).getMethod("main", String[].class);
        main.invoke(null, (Object) Arrays.copyOfRange(words, 1, words.length));
      } catch (InvocationTargetException thrown) {
        if (exitCode == null) throw thrown;
      }
      System.out.printf("\n\0%d\n", exitCode == null ? 0 : exitCode);
    }
  }
}
