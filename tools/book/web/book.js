// What every page loads. Each module brings its own styles.
import "./course.css";

import "./sliders.js";
