// What every page loads. Each module brings its own styles.
import "./course.css";
import "./figures.css";

import "./fields.js";
import "./home.js";
import "./print.js";
import "./progress.js";
import "./search.js";
import "./sliders.js";
